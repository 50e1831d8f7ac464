CREATE TABLE IF NOT EXISTS product (id BIGINT PRIMARY KEY, name VARCHAR(100) NOT NULL, stock INT NOT NULL);
CREATE TABLE IF NOT EXISTS coupon (code VARCHAR(20) PRIMARY KEY, total INT, issued INT NOT NULL);
CREATE TABLE IF NOT EXISTS wallet (user_id VARCHAR(64) PRIMARY KEY, points INT NOT NULL);

CREATE TABLE IF NOT EXISTS orders (
  id VARCHAR(64) PRIMARY KEY,
  user_id VARCHAR(64) NOT NULL,
  coupon_code VARCHAR(20),
  status VARCHAR(20) NOT NULL,
  FOREIGN KEY (user_id) REFERENCES wallet (user_id),
  FOREIGN KEY (coupon_code) REFERENCES coupon (code)
);

CREATE TABLE IF NOT EXISTS order_line (
  order_id VARCHAR(64) NOT NULL,
  product_id BIGINT NOT NULL,
  quantity BIGINT NOT NULL,
  PRIMARY KEY (order_id, product_id),
  FOREIGN KEY (order_id) REFERENCES orders (id),
  FOREIGN KEY (product_id) REFERENCES product (id)
);

CREATE TABLE IF NOT EXISTS reminder (order_id VARCHAR(64) PRIMARY KEY, user_id VARCHAR(64) NOT NULL);
CREATE TABLE IF NOT EXISTS payment_reminder (order_id VARCHAR(64) PRIMARY KEY, user_id VARCHAR(64) NOT NULL);

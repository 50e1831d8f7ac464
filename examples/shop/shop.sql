-- The tables of the examples. MySQL, MariaDB, PostgreSQL and SQLite all take this file.
CREATE TABLE product (
  id BIGINT PRIMARY KEY,
  name VARCHAR(100) NOT NULL,
  stock_quantity INT NOT NULL,
  view_count BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE orders (
  id VARCHAR(64) PRIMARY KEY,
  product_id BIGINT NOT NULL,
  quantity INT NOT NULL,
  status VARCHAR(20) NOT NULL DEFAULT 'placed'
);

INSERT INTO product (id, name, stock_quantity) VALUES (7, 'Limited sneakers', 100), (8, 'Concert ticket', 500);

INSERT INTO orders (id, product_id, quantity) VALUES ('order-90', 8, 1);

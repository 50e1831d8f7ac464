-- OpenCart 4, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: oc_

CREATE TABLE oc_product (
  product_id INT PRIMARY KEY,
  master_id INT,
  quantity INT,
  subtract BOOLEAN,
  status BOOLEAN,
  date_available DATE
);

CREATE TABLE oc_product_option_value (
  product_option_value_id INT PRIMARY KEY,
  product_id INT,
  quantity INT,
  subtract BOOLEAN
);

CREATE TABLE oc_coupon (
  coupon_id INT PRIMARY KEY,
  uses_total INT,
  uses_customer INT,
  status BOOLEAN,
  date_start DATE,
  date_end DATE
);

CREATE TABLE oc_coupon_history (
  coupon_history_id INT AUTO_INCREMENT PRIMARY KEY,
  coupon_id INT,
  order_id INT,
  customer_id INT,
  amount DECIMAL(15, 4),
  date_added DATETIME
);

CREATE TABLE oc_product_viewed (
  product_id INT PRIMARY KEY,
  viewed INT
);

-- Product 2 is a variant of product 1, and product 3 is not counted. Customer 9 has used the coupon.
INSERT INTO oc_product VALUES (1, 0, 25, 1, 1, '2020-01-01'), (2, 1, 10, 1, 1, '2020-01-01'), (3, 0, 0, 0, 1, '2020-01-01');
INSERT INTO oc_product_option_value VALUES (1, 1, 10, 1);
INSERT INTO oc_coupon VALUES (1, 3, 1, 1, '2020-01-01', '2099-01-01');
INSERT INTO oc_coupon_history (coupon_id, order_id, customer_id, amount) VALUES (1, 50, 9, -5);

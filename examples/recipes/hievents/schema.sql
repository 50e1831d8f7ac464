-- Hi.Events, on PostgreSQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE product_prices (
  id BIGINT PRIMARY KEY,
  product_id BIGINT NOT NULL,
  initial_quantity_available INT,
  quantity_sold INT NOT NULL,
  sale_start_date TIMESTAMP,
  sale_end_date TIMESTAMP,
  deleted_at TIMESTAMP
);

CREATE TABLE capacity_assignments (
  id BIGINT PRIMARY KEY,
  capacity INT,
  used_capacity INT NOT NULL,
  status VARCHAR(255) NOT NULL,
  deleted_at TIMESTAMP
);

CREATE TABLE product_capacity_assignments (
  product_id BIGINT NOT NULL,
  capacity_assignment_id BIGINT NOT NULL REFERENCES capacity_assignments,
  deleted_at TIMESTAMP
);

CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  status VARCHAR(20) NOT NULL,
  reserved_until TIMESTAMP,
  deleted_at TIMESTAMP
);

CREATE TABLE order_items (
  order_id BIGINT NOT NULL REFERENCES orders,
  product_id BIGINT NOT NULL,
  product_price_id BIGINT NOT NULL REFERENCES product_prices,
  quantity INT NOT NULL
);

CREATE TABLE promo_codes (
  id BIGINT PRIMARY KEY,
  order_usage_count INT NOT NULL,
  max_allowed_usages INT,
  expiry_date TIMESTAMPTZ,
  deleted_at TIMESTAMP
);

-- Prices 1 and 2 share a hall for 30, and 2 has no limit of its own. Price 3 has no limit at all. Order 50 holds two tickets.
INSERT INTO product_prices (id, product_id, initial_quantity_available, quantity_sold) VALUES
  (1, 1, 15, 3), (2, 2, NULL, 0), (3, 3, NULL, 0);
INSERT INTO capacity_assignments VALUES (1, 30, 3, 'ACTIVE', NULL);
INSERT INTO product_capacity_assignments VALUES (1, 1, NULL), (2, 1, NULL);
INSERT INTO orders VALUES (50, 'RESERVED', '2099-01-01', NULL), (51, 'RESERVED', '2020-01-01', NULL);
INSERT INTO order_items VALUES (50, 1, 1, 2), (51, 1, 1, 4);
INSERT INTO promo_codes VALUES (1, 1, 3, NULL, NULL);

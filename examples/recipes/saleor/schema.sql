-- Saleor, on PostgreSQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE product_productvariant (
  id INT PRIMARY KEY,
  track_inventory BOOLEAN NOT NULL
);

CREATE TABLE warehouse_stock (
  id INT PRIMARY KEY,
  product_variant_id INT NOT NULL REFERENCES product_productvariant,
  quantity INT NOT NULL,
  quantity_allocated INT NOT NULL
);

CREATE TABLE warehouse_allocation (
  id SERIAL PRIMARY KEY,
  stock_id INT NOT NULL REFERENCES warehouse_stock,
  order_line_id UUID NOT NULL,
  quantity_allocated INT NOT NULL CHECK (quantity_allocated >= 0),
  UNIQUE (order_line_id, stock_id)
);

CREATE TABLE warehouse_reservation (
  id SERIAL PRIMARY KEY,
  stock_id INT NOT NULL REFERENCES warehouse_stock,
  checkout_line_id UUID NOT NULL,
  quantity_reserved INT NOT NULL CHECK (quantity_reserved >= 0),
  reserved_until TIMESTAMPTZ NOT NULL,
  UNIQUE (checkout_line_id, stock_id)
);

CREATE TABLE discount_voucher (
  id INT PRIMARY KEY,
  usage_limit INT,
  start_date TIMESTAMPTZ NOT NULL,
  end_date TIMESTAMPTZ,
  apply_once_per_customer BOOLEAN NOT NULL,
  single_use BOOLEAN NOT NULL
);

CREATE TABLE discount_vouchercode (
  id UUID PRIMARY KEY,
  voucher_id INT NOT NULL REFERENCES discount_voucher,
  code VARCHAR(255) NOT NULL UNIQUE,
  used INT NOT NULL CHECK (used >= 0),
  is_active BOOLEAN NOT NULL
);

CREATE TABLE discount_vouchercustomer (
  id SERIAL PRIMARY KEY,
  voucher_code_id UUID NOT NULL REFERENCES discount_vouchercode,
  customer_email VARCHAR(254) NOT NULL,
  UNIQUE (voucher_code_id, customer_email)
);

-- Stock 1 has an allocation, a live reservation and one that has lapsed. Stock 2 is not tracked. Two codes share three uses.
INSERT INTO product_productvariant VALUES (1, TRUE), (2, FALSE);
INSERT INTO warehouse_stock VALUES (1, 1, 13, 2), (2, 2, 0, 0);
INSERT INTO warehouse_allocation (stock_id, order_line_id, quantity_allocated) VALUES (1, gen_random_uuid(), 2);
INSERT INTO warehouse_reservation (stock_id, checkout_line_id, quantity_reserved, reserved_until) VALUES
  (1, gen_random_uuid(), 1, '2099-01-01'), (1, gen_random_uuid(), 4, '2020-01-01');
INSERT INTO discount_voucher VALUES (1, 3, '2020-01-01', NULL, TRUE, FALSE);
INSERT INTO discount_vouchercode VALUES (gen_random_uuid(), 1, 'SPRING', 0, TRUE), (gen_random_uuid(), 1, 'FRIEND', 1, TRUE);

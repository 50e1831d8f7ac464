-- Magento 2, on MySQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE inventory_stock_2 (
  sku VARCHAR(64) PRIMARY KEY,
  quantity DECIMAL(12, 4) NOT NULL,
  is_salable BOOLEAN NOT NULL
);

CREATE TABLE inventory_reservation (
  reservation_id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  stock_id INT UNSIGNED NOT NULL,
  sku VARCHAR(64) NOT NULL,
  quantity DECIMAL(10, 4) NOT NULL,
  metadata VARCHAR(255),
  KEY (stock_id, sku, quantity)
);

CREATE TABLE inventory_source (
  source_code VARCHAR(255) PRIMARY KEY,
  enabled SMALLINT NOT NULL
);

CREATE TABLE inventory_source_item (
  source_item_id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  source_code VARCHAR(255) NOT NULL,
  sku VARCHAR(64) NOT NULL,
  quantity DECIMAL(12, 4) NOT NULL,
  status SMALLINT NOT NULL,
  UNIQUE (sku, source_code)
);

CREATE TABLE inventory_source_stock_link (
  stock_id INT UNSIGNED NOT NULL,
  source_code VARCHAR(255) NOT NULL,
  PRIMARY KEY (stock_id, source_code)
);

CREATE TABLE catalog_product_entity (
  entity_id INT UNSIGNED PRIMARY KEY,
  sku VARCHAR(64) NOT NULL,
  KEY (sku)
);

CREATE TABLE cataloginventory_stock_item (
  product_id INT UNSIGNED PRIMARY KEY,
  min_qty DECIMAL(12, 4) NOT NULL,
  use_config_min_qty SMALLINT NOT NULL,
  backorders SMALLINT NOT NULL,
  use_config_backorders SMALLINT NOT NULL,
  manage_stock SMALLINT NOT NULL,
  use_config_manage_stock SMALLINT NOT NULL
);

-- MUG is in two sources of stock 2, keeps one unit back, and has an open order. POSTER takes back orders.
INSERT INTO inventory_source VALUES ('outlet', 1), ('north', 1), ('south', 1);
INSERT INTO inventory_source_stock_link VALUES (3, 'outlet'), (2, 'north'), (2, 'south');
INSERT INTO inventory_source_item VALUES
  (1, 'outlet', 'MUG', 40, 1), (2, 'north', 'MUG', 9, 1), (3, 'south', 'MUG', 4, 1), (4, 'north', 'POSTER', 0, 1);
INSERT INTO inventory_stock_2 VALUES ('MUG', 13, 1), ('POSTER', 0, 1);
INSERT INTO inventory_reservation VALUES (1, 2, 'MUG', -2, NULL), (2, 3, 'MUG', -7, NULL);
INSERT INTO catalog_product_entity VALUES (1, 'MUG'), (2, 'POSTER');
INSERT INTO cataloginventory_stock_item VALUES (1, 1, 0, 0, 1, 1, 1), (2, 0, 1, 1, 0, 1, 1);

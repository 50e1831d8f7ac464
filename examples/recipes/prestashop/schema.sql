-- PrestaShop, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: ps_

CREATE TABLE ps_stock_available (
  id_stock_available INT UNSIGNED PRIMARY KEY,
  id_product INT UNSIGNED NOT NULL,
  id_product_attribute INT UNSIGNED NOT NULL,
  id_shop INT UNSIGNED NOT NULL,
  id_shop_group INT UNSIGNED NOT NULL,
  quantity INT NOT NULL,
  reserved_quantity INT NOT NULL,
  physical_quantity INT NOT NULL,
  out_of_stock TINYINT UNSIGNED NOT NULL,
  UNIQUE (id_product, id_product_attribute, id_shop, id_shop_group)
);

CREATE TABLE ps_configuration (
  name VARCHAR(254) NOT NULL,
  value TEXT,
  id_shop INT UNSIGNED,
  id_shop_group INT UNSIGNED,
  KEY (name)
);

-- Row 1 is the total of the combinations in rows 2 and 3. Row 4 may be ordered when it is out of stock.
INSERT INTO ps_stock_available VALUES
  (1, 1, 0, 1, 0, 16, 0, 16, 2), (2, 1, 1, 1, 0, 10, 2, 12, 2), (3, 1, 2, 1, 0, 6, 0, 6, 2), (4, 2, 0, 1, 0, 0, 0, 0, 1);
INSERT INTO ps_configuration VALUES ('PS_ORDER_OUT_OF_STOCK', '0', NULL, NULL);

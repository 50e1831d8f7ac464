-- WooCommerce, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: wp_

CREATE TABLE wp_postmeta (
  meta_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  post_id BIGINT UNSIGNED NOT NULL,
  meta_key VARCHAR(255),
  meta_value LONGTEXT,
  KEY (post_id)
);

CREATE TABLE wp_wc_product_meta_lookup (
  product_id BIGINT PRIMARY KEY,
  stock_quantity DOUBLE,
  stock_status VARCHAR(100)
);

CREATE TABLE wp_wc_orders (
  id BIGINT UNSIGNED PRIMARY KEY,
  status VARCHAR(20)
);

CREATE TABLE wp_wc_reserved_stock (
  order_id BIGINT NOT NULL,
  product_id BIGINT NOT NULL,
  stock_quantity DOUBLE NOT NULL,
  timestamp DATETIME NOT NULL,
  expires DATETIME NOT NULL,
  PRIMARY KEY (order_id, product_id)
);

-- Product 1 is managed, 2 is not, and 3 takes back orders. Order 50 holds two units, and the hold of order 51 has lapsed.
INSERT INTO wp_postmeta (post_id, meta_key, meta_value) VALUES
  (1, '_stock', '12'), (1, '_stock_status', 'instock'), (1, '_manage_stock', 'yes'), (1, '_backorders', 'no'),
  (2, '_stock', NULL), (2, '_stock_status', 'instock'), (2, '_manage_stock', 'no'), (2, '_backorders', 'no'),
  (3, '_stock', '1'), (3, '_stock_status', 'instock'), (3, '_manage_stock', 'yes'), (3, '_backorders', 'notify');
INSERT INTO wp_wc_product_meta_lookup VALUES (1, 12, 'instock'), (2, NULL, 'instock'), (3, 1, 'instock');
INSERT INTO wp_wc_orders VALUES (50, 'wc-pending'), (51, 'wc-pending');
INSERT INTO wp_wc_reserved_stock VALUES (50, 1, 2, '2020-01-01', '2099-01-01'), (51, 1, 4, '2020-01-01', '2020-01-02');

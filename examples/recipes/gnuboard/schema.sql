-- Gnuboard 5 with YoungCart, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: g5_

CREATE TABLE g5_shop_item (
  it_id VARCHAR(20) PRIMARY KEY,
  it_use TINYINT NOT NULL,
  it_soldout TINYINT NOT NULL,
  it_stock_qty INT NOT NULL
);

CREATE TABLE g5_shop_item_option (
  io_no INT PRIMARY KEY,
  it_id VARCHAR(20) NOT NULL,
  io_id VARCHAR(255) NOT NULL,
  io_use TINYINT NOT NULL,
  io_stock_qty INT NOT NULL
);

CREATE TABLE g5_shop_cart (
  ct_id INT AUTO_INCREMENT PRIMARY KEY,
  od_id BIGINT UNSIGNED NOT NULL,
  it_id VARCHAR(20) NOT NULL,
  io_id VARCHAR(255) NOT NULL,
  ct_status VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
  ct_qty INT NOT NULL,
  ct_stock_use TINYINT NOT NULL,
  KEY (od_id),
  KEY (it_id)
);

CREATE TABLE g5_write_free (
  wr_id INT PRIMARY KEY,
  wr_hit INT NOT NULL,
  wr_good INT NOT NULL
);

CREATE TABLE g5_board_good (
  bg_id INT AUTO_INCREMENT PRIMARY KEY,
  bo_table VARCHAR(20) NOT NULL,
  wr_id INT NOT NULL,
  mb_id VARCHAR(20) NOT NULL,
  bg_flag VARCHAR(255) NOT NULL,
  bg_datetime DATETIME NOT NULL,
  UNIQUE (bo_table, wr_id, mb_id)
);

-- Order 50 is paid, and order 51 has shipped, so only 50 still counts against the column.
INSERT INTO g5_shop_item VALUES ('tea', 1, 0, 12);
INSERT INTO g5_shop_item_option VALUES (1, 'tea', 'large', 1, 10);
INSERT INTO g5_shop_cart VALUES (1, 50, 'tea', '', '입금', 2, 0), (2, 51, 'tea', '', '배송', 4, 1);
INSERT INTO g5_write_free VALUES (1, 0, 0);

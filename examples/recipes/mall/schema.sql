-- mall, on MySQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE pms_sku_stock (
  id BIGINT PRIMARY KEY,
  product_id BIGINT,
  sku_code VARCHAR(64) NOT NULL,
  stock INT,
  lock_stock INT
);

CREATE TABLE sms_coupon (
  id BIGINT PRIMARY KEY,
  count INT,
  receive_count INT,
  per_limit INT,
  enable_time DATETIME
);

CREATE TABLE sms_coupon_history (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  coupon_id BIGINT,
  member_id BIGINT,
  coupon_code VARCHAR(64),
  get_type INT,
  use_status INT,
  create_time DATETIME,
  KEY (member_id)
);

-- Two units of SKU 1 are locked, and member 9 has had the coupon.
INSERT INTO pms_sku_stock VALUES (1, 1, 'TEA-L', 12, 2);
INSERT INTO sms_coupon VALUES (1, 2, 1, 1, '2020-01-01');
INSERT INTO sms_coupon_history (coupon_id, member_id, use_status) VALUES (1, 9, 0);

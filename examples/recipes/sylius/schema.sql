-- Sylius, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: sylius_

CREATE TABLE sylius_product_variant (
  id INT PRIMARY KEY,
  code VARCHAR(255) NOT NULL UNIQUE,
  enabled BOOLEAN NOT NULL,
  tracked BOOLEAN NOT NULL,
  on_hand INT NOT NULL,
  on_hold INT NOT NULL,
  version INT NOT NULL
);

CREATE TABLE sylius_promotion_coupon (
  id INT PRIMARY KEY,
  code VARCHAR(255) NOT NULL UNIQUE,
  used INT NOT NULL,
  usage_limit INT,
  per_customer_usage_limit INT,
  reusable_from_cancelled_orders BOOLEAN NOT NULL,
  expires_at DATETIME
);

CREATE TABLE sylius_order (
  id INT PRIMARY KEY,
  customer_id INT,
  promotion_coupon_id INT,
  state VARCHAR(255) NOT NULL
);

-- GUIDE is not tracked. Customer 9 has used the coupon.
INSERT INTO sylius_product_variant VALUES (1, 'CAP', 1, 1, 12, 2, 1), (2, 'GUIDE', 1, 0, 0, 0, 1);
INSERT INTO sylius_promotion_coupon VALUES (1, 'SPRING', 1, 3, 1, 1, NULL);
INSERT INTO sylius_order VALUES (50, 9, 1, 'fulfilled');

-- Shopware 6, on MySQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE product (
  id BINARY(16) NOT NULL,
  version_id BINARY(16) NOT NULL,
  parent_id BINARY(16),
  stock INT,
  available_stock INT,
  available BOOLEAN NOT NULL,
  is_closeout BOOLEAN,
  min_purchase INT UNSIGNED,
  sales INT NOT NULL,
  PRIMARY KEY (id, version_id)
);

-- Product 2 inherits the clearance flag from product 1, and also has a draft version. Product 3 never sells out.
INSERT INTO product VALUES
  (0x00000000000000000000000000000001, 0x0fa91ce3e96a4bc2be4bd9ce752c3425, NULL, 0, 0, 0, 1, 1, 0),
  (0x00000000000000000000000000000002, 0x0fa91ce3e96a4bc2be4bd9ce752c3425, 0x00000000000000000000000000000001, 10, 10, 1, NULL, NULL, 0),
  (0x00000000000000000000000000000002, 0x00000000000000000000000000000009, NULL, 99, 99, 1, 1, 1, 0),
  (0x00000000000000000000000000000003, 0x0fa91ce3e96a4bc2be4bd9ce752c3425, NULL, 0, 0, 1, 0, 1, 0);

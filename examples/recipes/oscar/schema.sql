-- django-oscar, on PostgreSQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE catalogue_productclass (
  id INT PRIMARY KEY,
  track_stock BOOLEAN NOT NULL
);

CREATE TABLE catalogue_product (
  id INT PRIMARY KEY,
  parent_id INT REFERENCES catalogue_product,
  product_class_id INT REFERENCES catalogue_productclass
);

CREATE TABLE partner_stockrecord (
  id INT PRIMARY KEY,
  product_id INT NOT NULL REFERENCES catalogue_product,
  num_in_stock INT CHECK (num_in_stock >= 0),
  num_allocated INT,
  date_updated TIMESTAMPTZ NOT NULL
);

-- Product 2 has the class of its parent. Product 3 is of a class whose stock is not tracked.
INSERT INTO catalogue_productclass VALUES (1, TRUE), (2, FALSE);
INSERT INTO catalogue_product VALUES (1, NULL, 1), (2, 1, NULL), (3, NULL, 2);
INSERT INTO partner_stockrecord VALUES (1, 2, 10, NULL, '2020-01-01'), (2, 3, NULL, NULL, '2020-01-01');

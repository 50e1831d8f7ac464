PRAGMA journal_mode = WAL;

CREATE TABLE product (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  price INTEGER NOT NULL,
  stock_quantity INTEGER NOT NULL,
  view_count INTEGER NOT NULL DEFAULT 0
);

INSERT INTO product (id, name, price, stock_quantity) VALUES
  (1, 'Limited sneakers', 180, 100),
  (2, 'Concert ticket', 95, 500),
  (3, 'Signed poster', 40, 1);

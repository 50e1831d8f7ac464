PRAGMA journal_mode = WAL;

CREATE TABLE product (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  price INTEGER NOT NULL,
  stock_quantity INTEGER NOT NULL,
  view_count INTEGER NOT NULL DEFAULT 0,
  is_popular INTEGER NOT NULL DEFAULT 0
);

INSERT INTO product (id, name, price, stock_quantity) VALUES
  (1, 'Limited sneakers', 180, 100),
  (2, 'Concert ticket', 95, 500),
  (3, 'Signed poster', 40, 1),
  (4, 'Sale boots', 120, 100);

CREATE TABLE coupon (
  code TEXT PRIMARY KEY,
  total INTEGER,
  issued INTEGER NOT NULL DEFAULT 0
);

INSERT INTO coupon (code, total) VALUES ('WELCOME', 100);

CREATE TABLE coupon_issue (
  code TEXT NOT NULL REFERENCES coupon,
  user_id TEXT NOT NULL,
  issued_at DATETIME NOT NULL,
  PRIMARY KEY (code, user_id)
);

CREATE TABLE orders (
  id TEXT PRIMARY KEY,
  status TEXT NOT NULL DEFAULT 'placed',
  cancelled_by TEXT,
  fee INTEGER NOT NULL DEFAULT 0
);

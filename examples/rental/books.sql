CREATE TABLE book (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  price INTEGER NOT NULL,
  copies INTEGER NOT NULL
);

-- Copies are out on both days, and on every day between them. The checks reject an order whose dates are wrong.
CREATE TABLE loan (
  order_id TEXT NOT NULL,
  book_id INTEGER NOT NULL REFERENCES book,
  quantity INTEGER NOT NULL,
  starts TEXT NOT NULL CHECK (starts IS date(starts, '+0 days')),
  ends TEXT NOT NULL CHECK (ends IS date(ends, '+0 days')),
  PRIMARY KEY (order_id, book_id),
  CHECK (starts <= ends)
);
CREATE INDEX loan_book ON loan (book_id, ends);

INSERT INTO book (id, name, owner, price, copies) VALUES
  (1, 'Moby-Dick', 'owner-1', 3000, 1),
  (2, 'Middlemarch', 'owner-2', 2500, 5),
  (3, 'Frankenstein', 'owner-2', 2000, 5);

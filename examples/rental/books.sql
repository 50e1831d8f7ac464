CREATE TABLE book (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  owner TEXT NOT NULL,
  price INTEGER NOT NULL,
  copies INTEGER NOT NULL,
  rental_status TEXT NOT NULL DEFAULT 'AVAILABLE'
);

INSERT INTO book (id, name, owner, price, copies) VALUES
  (1, 'Moby-Dick', 'owner-1', 3000, 1),
  (2, 'Middlemarch', 'owner-2', 2500, 5),
  (3, 'Frankenstein', 'owner-2', 2000, 5);

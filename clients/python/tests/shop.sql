-- The fixtures do not reset these tables, so each test has rows of its own.
CREATE TABLE product (id BIGINT PRIMARY KEY, stock DECIMAL(10, 2), views BIGINT NOT NULL DEFAULT 0);
CREATE TABLE shelf (store INT, sku TEXT, units INT NOT NULL, PRIMARY KEY (store, sku));
CREATE TABLE seat (id BIGINT PRIMARY KEY, zone TEXT NOT NULL, state TEXT NOT NULL);
CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT NOT NULL);

INSERT INTO product (id, stock) VALUES (1, 10), (2, 2.5), (3, 10), (4, 10), (5, 10), (6, 100000);
INSERT INTO shelf VALUES (1, 'a&b', 5), (2, 'a&b', 5);
INSERT INTO seat VALUES (1, 'A', 'FREE'), (2, 'B', 'FREE');
INSERT INTO orders VALUES ('new', 'unpaid'), ('old', 'unpaid');
CREATE TABLE ticket (id INTEGER PRIMARY KEY, stock INTEGER);
INSERT INTO ticket VALUES (1, 10);

INSERT INTO orders (id) VALUES ('ann-@RUN@'), ('bob-@RUN@');

INSERT INTO orders (id, status) VALUES ('cho-@RUN@', 'unpaid'), ('dan-@RUN@', 'unpaid');

-- Not in shop.sql, since a shop that an earlier release has written needs it too.
CREATE TABLE IF NOT EXISTS wallet (user_id TEXT PRIMARY KEY, points INTEGER NOT NULL);

INSERT INTO wallet (user_id, points) VALUES ('cho-@RUN@', 500), ('dan-@RUN@', 500);

-- One row, from the first time that the database is served. It says whether that was for testing, and how far
-- hotrow's time has then been moved on.
CREATE TABLE hotrow_mode (
  id INTEGER NOT NULL PRIMARY KEY,
  testing INTEGER NOT NULL,
  offset_ms BIGINT NOT NULL
);

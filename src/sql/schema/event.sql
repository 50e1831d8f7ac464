-- A row for each pool or workflow. Every batch locks it first, and numbers its events from it.
CREATE TABLE hotrow_source (
  source NAME_TEXT NOT NULL PRIMARY KEY,
  last_id BIGINT NOT NULL
);

-- The outbox. A row has the events first_id to last_id, as one JSON object a line.
CREATE TABLE hotrow_event (
  source NAME_TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  first_id BIGINT NOT NULL,
  time_ms BIGINT NOT NULL,
  events LONG_TEXT NOT NULL,
  PRIMARY KEY (source, last_id)
);

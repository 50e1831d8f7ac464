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

-- A row for each Kafka topic that a source publishes to. Kafka has acknowledged the events up to last_id, and
-- the instance `holder` relays the next ones until expires_ms.
CREATE TABLE hotrow_relay (
  source NAME_TEXT NOT NULL,
  topic ID_TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  holder NAME_TEXT NOT NULL,
  expires_ms BIGINT NOT NULL,
  PRIMARY KEY (source, topic)
);

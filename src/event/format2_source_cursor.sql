-- How far each consumer in the user's applications has handled a source's events. The clients move a row in
-- the transaction that does the consumer's work.
CREATE TABLE hotrow_cursor (
  consumer ID_TEXT NOT NULL,
  source NAME_TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  PRIMARY KEY (consumer, source)
);

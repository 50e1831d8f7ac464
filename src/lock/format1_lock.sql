-- The highest token that has committed under each lock's name. The check refuses a stale token even where
-- MySQL, outside strict mode, would store 0 for NULL.
CREATE TABLE hotrow_fence (
  name KEY_TEXT NOT NULL,
  token BIGINT NOT NULL CHECK (token > 0),
  PRIMARY KEY (name)
) WITHOUT ROWID;

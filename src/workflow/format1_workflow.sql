-- A row for each transition that a workflow has applied. id is the caller's, if it gave one.
CREATE TABLE hotrow_transition (
  row_key KEY_TEXT NOT NULL,
  workflow NAME_TEXT NOT NULL,
  event_id BIGINT NOT NULL,
  id ID_TEXT,
  time_ms BIGINT NOT NULL,
  body LONG_TEXT NOT NULL,
  PRIMARY KEY (row_key, workflow, event_id)
) WITHOUT ROWID;

CREATE INDEX hotrow_transition_id ON hotrow_transition (id);

-- Rows whose count has yet to reach the search index. Every flush of a row gives it a new random stamp, by which a
-- copier sees that the count has moved on. No copier takes a row before due_ms.
CREATE TABLE hotrow_search_backlog (
  counter NAME_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  stamp NAME_TEXT NOT NULL DEFAULT '',
  due_ms BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;

CREATE INDEX hotrow_search_backlog_due ON hotrow_search_backlog (counter, due_ms);

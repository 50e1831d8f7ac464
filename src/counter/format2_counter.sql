-- An instance of format 1 names this column first in every flush, so from here on its flushes are unavailable.
ALTER TABLE hotrow_counter RENAME COLUMN flushed_ms TO last_flush_ms;

-- Names the counter's keys in Redis. It is random, and empty until an instance has served the counter.
ALTER TABLE hotrow_counter ADD COLUMN id ID_TEXT NOT NULL DEFAULT '';

-- The database in which the id was made, by which a copy is told from it. Empty accepts the id wherever it is.
ALTER TABLE hotrow_counter ADD COLUMN location KEY_TEXT NOT NULL DEFAULT '';

-- 1 while the counter has keys of format 1 in Redis.
ALTER TABLE hotrow_counter ADD COLUMN redis_format INTEGER NOT NULL DEFAULT 2;

-- Set while no row has the key: since when its latest count has waited for one.
ALTER TABLE hotrow_counter_deferred ADD COLUMN missing_ms BIGINT;

-- The users who have counted, where once_per is "forever". row_key is the key as the row itself has it.
CREATE TABLE hotrow_counter_mark (
  user_id ID_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  counter NAME_TEXT NOT NULL,
  PRIMARY KEY (user_id, row_key, counter)
) WITHOUT ROWID;

-- The recent ids of the adds that use those marks.
CREATE TABLE hotrow_counter_add (
  id ID_TEXT NOT NULL,
  counter NAME_TEXT NOT NULL,
  expires_ms BIGINT NOT NULL,
  PRIMARY KEY (id, counter)
) WITHOUT ROWID;

CREATE INDEX hotrow_counter_add_expiry ON hotrow_counter_add (expires_ms);

-- A row for each counter, which a flush locks first. dropped is the number of counts that it has ever dropped.
CREATE TABLE hotrow_counter (
  counter NAME_TEXT NOT NULL,
  flushed_ms BIGINT NOT NULL,
  dropped BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter)
) WITHOUT ROWID;

-- How far each epoch of a counter's entries has been applied. Kept for good, so that none is applied again.
CREATE TABLE hotrow_counter_epoch (
  counter NAME_TEXT NOT NULL,
  epoch NAME_TEXT NOT NULL,
  applied BIGINT NOT NULL,
  PRIMARY KEY (counter, epoch)
) WITHOUT ROWID;

-- Counts whose row was locked or rejected them. They are tried again from here.
CREATE TABLE hotrow_counter_deferred (
  counter NAME_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  amount BIGINT NOT NULL,
  reason LONG_TEXT NOT NULL,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;

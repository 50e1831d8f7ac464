-- A row for each id that a pool has accepted. time_ms is the deadline of a hold, or else the last change.
CREATE TABLE hotrow_reservation (
  id ID_TEXT NOT NULL,
  pool NAME_TEXT NOT NULL,
  state NAME_TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  body LONG_TEXT NOT NULL,
  PRIMARY KEY (id, pool)
) WITHOUT ROWID;

CREATE INDEX hotrow_reservation_due ON hotrow_reservation (state, pool, time_ms);

-- The units of a row that a user has, in pools with per_user.
CREATE TABLE hotrow_allowance (
  user_id ID_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  pool NAME_TEXT NOT NULL,
  units BIGINT NOT NULL,
  PRIMARY KEY (user_id, row_key, pool)
) WITHOUT ROWID;

-- As hotrow_allowance, for a pool whose record table says which users are the same. All of a user's spellings
-- have one user_key. held is the part of units that is on hold.
CREATE TABLE hotrow_user_total (
  user_key ID_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  pool NAME_TEXT NOT NULL,
  units BIGINT NOT NULL,
  held BIGINT NOT NULL,
  PRIMARY KEY (user_key, row_key, pool)
) WITHOUT ROWID;

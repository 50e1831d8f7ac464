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

-- A hold can now be claimed in every pool.
UPDATE hotrow_reservation SET state = 'held' WHERE state = 'unclaimable';

-- Finds reservations by their last change. list is a user, who has one row for each reservation, with an
-- empty pool if it has several. Or list is empty, and then has a row for each line of an open hold.
CREATE TABLE hotrow_listing (
  list ID_TEXT NOT NULL,
  pool NAME_TEXT NOT NULL,
  changed_ms BIGINT NOT NULL,
  event_id BIGINT NOT NULL,
  id ID_TEXT NOT NULL,
  line INT NOT NULL,
  state NAME_TEXT NOT NULL,
  row_key KEY_TEXT NOT NULL,
  units BIGINT NOT NULL,
  PRIMARY KEY (list, pool, changed_ms, event_id, id, line)
) WITHOUT ROWID;

-- One row, which each batch of orders over several pools locks. It also says how far the reservations of format 1
-- have been entered in hotrow_listing.
CREATE TABLE hotrow_stock (
  one INT NOT NULL,
  lock_count BIGINT NOT NULL,
  is_listed INT NOT NULL,
  listed_id ID_TEXT NOT NULL,
  listed_pool NAME_TEXT NOT NULL,
  PRIMARY KEY (one)
) WITHOUT ROWID;

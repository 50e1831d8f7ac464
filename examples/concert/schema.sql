PRAGMA journal_mode = WAL;

CREATE TABLE seat (
  label TEXT PRIMARY KEY,
  concert_id INTEGER NOT NULL,
  rank INTEGER NOT NULL,  -- the best seats go first
  state TEXT NOT NULL
);
CREATE INDEX seat_free ON seat (concert_id, state, rank, label);

-- hotrow adds a row for each seat that is paid. No constraint keeps a seat from being here twice, so that the
-- simulation judges hotrow and not the database.
CREATE TABLE sale (seat TEXT NOT NULL, buyer TEXT NOT NULL);
CREATE INDEX sale_buyer ON sale (buyer, seat);

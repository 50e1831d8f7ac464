-- One row, from the first time that a config has a waiting room. Whoever can read it can make tickets.
CREATE TABLE hotrow_ticket_secret (
  id INTEGER NOT NULL PRIMARY KEY,
  secret VARCHAR(64) NOT NULL
);

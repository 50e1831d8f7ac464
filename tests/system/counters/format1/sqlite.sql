BEGIN TRANSACTION;
CREATE TABLE hotrow_allowance (
  user_id TEXT NOT NULL,
  row_key TEXT NOT NULL,
  pool TEXT NOT NULL,
  units BIGINT NOT NULL,
  PRIMARY KEY (user_id, row_key, pool)
) WITHOUT ROWID;
CREATE TABLE hotrow_counter (
  counter TEXT NOT NULL,
  flushed_ms BIGINT NOT NULL,
  dropped BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter)
) WITHOUT ROWID;
INSERT INTO "hotrow_counter" VALUES('likes',1798524871255,0);
INSERT INTO "hotrow_counter" VALUES('views',1798524871343,0);
CREATE TABLE hotrow_counter_deferred (
  counter TEXT NOT NULL,
  row_key TEXT NOT NULL,
  amount BIGINT NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;
INSERT INTO "hotrow_counter_deferred" VALUES('views','3',101,'CHECK constraint failed: views <= 100');
CREATE TABLE hotrow_counter_epoch (
  counter TEXT NOT NULL,
  epoch TEXT NOT NULL,
  applied BIGINT NOT NULL,
  PRIMARY KEY (counter, epoch)
) WITHOUT ROWID;
INSERT INTO "hotrow_counter_epoch" VALUES('likes','c4e362c405e5bf861f8da1d9',2);
INSERT INTO "hotrow_counter_epoch" VALUES('views','0c4f1fda838b4ebad927739a',3);
CREATE TABLE hotrow_event (
  source TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  first_id BIGINT NOT NULL,
  time_ms BIGINT NOT NULL,
  events TEXT NOT NULL,
  PRIMARY KEY (source, last_id)
);
CREATE TABLE hotrow_fence (
  name TEXT NOT NULL,
  token BIGINT NOT NULL CHECK (token > 0),
  PRIMARY KEY (name)
) WITHOUT ROWID;
CREATE TABLE hotrow_job (
  job TEXT NOT NULL,
  schedule TEXT NOT NULL,
  since_ms BIGINT NOT NULL,
  due_ms BIGINT,
  token BIGINT NOT NULL DEFAULT 0,
  lease_ms BIGINT NOT NULL DEFAULT 0,
  paused INTEGER NOT NULL DEFAULT 0,
  requested INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (job)
) WITHOUT ROWID;
CREATE TABLE hotrow_job_command (
  job TEXT NOT NULL,
  id TEXT NOT NULL,
  command TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  PRIMARY KEY (job, id)
) WITHOUT ROWID;
CREATE TABLE hotrow_job_run (
  job TEXT NOT NULL,
  token BIGINT NOT NULL,
  tick_ms BIGINT NOT NULL,
  attempt BIGINT NOT NULL,
  by_request INTEGER NOT NULL,
  state TEXT NOT NULL,
  instance TEXT NOT NULL,
  started_ms BIGINT NOT NULL,
  finished_ms BIGINT,
  error TEXT,
  PRIMARY KEY (job, token)
) WITHOUT ROWID;
CREATE TABLE hotrow_relay (
  source TEXT NOT NULL,
  topic TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  holder TEXT NOT NULL,
  expires_ms BIGINT NOT NULL,
  PRIMARY KEY (source, topic)
);
CREATE TABLE hotrow_reservation (
  id TEXT NOT NULL,
  pool TEXT NOT NULL,
  state TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (id, pool)
) WITHOUT ROWID;
CREATE TABLE hotrow_schema (
  version INTEGER NOT NULL PRIMARY KEY
);
INSERT INTO "hotrow_schema" VALUES(1);
CREATE TABLE hotrow_search_backlog (
  counter TEXT NOT NULL,
  row_key TEXT NOT NULL,
  stamp TEXT NOT NULL DEFAULT '',
  due_ms BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;
CREATE TABLE hotrow_source (
  source TEXT NOT NULL PRIMARY KEY,
  last_id BIGINT NOT NULL
);
CREATE TABLE hotrow_transition (
  row_key TEXT NOT NULL,
  workflow TEXT NOT NULL,
  event_id BIGINT NOT NULL,
  id TEXT,
  time_ms BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (row_key, workflow, event_id)
) WITHOUT ROWID;
CREATE TABLE page (slug TEXT COLLATE NOCASE PRIMARY KEY, likes INT, visits INT);
INSERT INTO "page" VALUES('cafe',2,0);
INSERT INTO "page" VALUES('tea',0,0);
CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT CHECK (views <= 100));
INSERT INTO "post" VALUES(1,10);
INSERT INTO "post" VALUES(2,5);
INSERT INTO "post" VALUES(3,0);
CREATE INDEX hotrow_job_due ON hotrow_job (due_ms);
CREATE INDEX hotrow_search_backlog_due ON hotrow_search_backlog (counter, due_ms);
CREATE INDEX hotrow_reservation_due ON hotrow_reservation (state, pool, time_ms);
CREATE INDEX hotrow_transition_id ON hotrow_transition (id);
COMMIT;

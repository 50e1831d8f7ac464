-- A row for each job, which every change locks. Ticks up to since_ms are done with, and token is that of the
-- latest run. due_ms is when a tick, a retry or a takeover next falls due, or NULL if none will.
CREATE TABLE hotrow_job (
  job NAME_TEXT NOT NULL,
  schedule LONG_TEXT NOT NULL,
  since_ms BIGINT NOT NULL,
  due_ms BIGINT,
  token BIGINT NOT NULL DEFAULT 0,
  lease_ms BIGINT NOT NULL DEFAULT 0,
  paused INTEGER NOT NULL DEFAULT 0,
  requested INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (job)
) WITHOUT ROWID;

CREATE INDEX hotrow_job_due ON hotrow_job (due_ms);

-- A row for each attempt at a tick.
CREATE TABLE hotrow_job_run (
  job NAME_TEXT NOT NULL,
  token BIGINT NOT NULL,
  tick_ms BIGINT NOT NULL,
  attempt BIGINT NOT NULL,
  by_request INTEGER NOT NULL,
  state NAME_TEXT NOT NULL,
  instance ID_TEXT NOT NULL,
  started_ms BIGINT NOT NULL,
  finished_ms BIGINT,
  error LONG_TEXT,
  PRIMARY KEY (job, token)
) WITHOUT ROWID;

-- The ids of recent calls to run, pause or resume a job.
CREATE TABLE hotrow_job_command (
  job NAME_TEXT NOT NULL,
  id ID_TEXT NOT NULL,
  command NAME_TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  PRIMARY KEY (job, id)
) WITHOUT ROWID;

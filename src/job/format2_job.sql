-- An instance of format 1 reads this column before every change, so from here on it starts no run.
ALTER TABLE hotrow_job RENAME COLUMN requested TO run_requested;

-- Of the latest call that asked for a run.
ALTER TABLE hotrow_job ADD COLUMN traceparent NAME_TEXT NOT NULL DEFAULT '';

-- The id of the claim that started the latest run, so that a worker can repeat it.
ALTER TABLE hotrow_job ADD COLUMN claim_id ID_TEXT NOT NULL DEFAULT '';

-- A row for each task. Applications insert job, id, due_ms and payload themselves. due_ms is the time of the
-- state: when a waiting task may start, when the lease of a running one ends, or when the task finished.
-- at_ms is the first due_ms, or NULL until that changes. The columns after it describe the latest attempt.
CREATE TABLE hotrow_task (
  job NAME_TEXT NOT NULL,
  id ID_TEXT NOT NULL,
  due_ms BIGINT NOT NULL,
  payload LONG_TEXT,
  traceparent NAME_TEXT NOT NULL DEFAULT '',
  state NAME_TEXT NOT NULL DEFAULT 'waiting',
  at_ms BIGINT,
  attempt BIGINT NOT NULL DEFAULT 0,
  token BIGINT NOT NULL DEFAULT 0,
  started_ms BIGINT NOT NULL DEFAULT 0,
  claim_id ID_TEXT NOT NULL DEFAULT '',
  error LONG_TEXT,
  PRIMARY KEY (id, job)
) WITHOUT ROWID;

-- Neither key starts with job, so each query has one index that fits, however stale the statistics are.
CREATE INDEX hotrow_task_due ON hotrow_task (state, job, due_ms);

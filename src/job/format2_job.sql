-- An instance of format 1 reads this column before every change, so from here on it starts no run.
ALTER TABLE hotrow_job RENAME COLUMN requested TO run_requested;

-- Of the latest call that asked for a run.
ALTER TABLE hotrow_job ADD COLUMN traceparent NAME_TEXT NOT NULL DEFAULT '';

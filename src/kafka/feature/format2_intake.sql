-- The message that each id of the form TOPIC:PARTITION:OFFSET belongs to. The fingerprint is empty if that
-- message is not known. time_ms is when a message last asked for the id.
CREATE TABLE hotrow_intake_id (
  pool NAME_TEXT NOT NULL,
  id ID_TEXT NOT NULL,
  fingerprint NAME_TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  PRIMARY KEY (pool, id)
) WITHOUT ROWID;

CREATE INDEX hotrow_intake_id_age ON hotrow_intake_id (pool, time_ms);

-- The first message of each partition that a pool reads. recreated is 1 once another has taken its place.
CREATE TABLE hotrow_intake_partition (
  pool NAME_TEXT NOT NULL,
  topic ID_TEXT NOT NULL,
  partition_id BIGINT NOT NULL,
  first_offset BIGINT NOT NULL,
  fingerprint NAME_TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  recreated INTEGER NOT NULL,
  PRIMARY KEY (pool, topic, partition_id)
) WITHOUT ROWID;

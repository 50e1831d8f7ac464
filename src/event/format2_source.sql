-- An instance of format 1 names this column first in every batch, so from here on its writes are unavailable.
ALTER TABLE hotrow_source RENAME COLUMN source TO name;

-- The settings that give a source's stored state its meaning, as JSON. NULL until an instance has served it.
ALTER TABLE hotrow_source ADD COLUMN definition LONG_TEXT;

-- Raised by each transaction that locks the row on a cluster, where only a write excludes the other nodes.
ALTER TABLE hotrow_source ADD COLUMN lock_count BIGINT NOT NULL DEFAULT 0;

-- Until when one instance expires a pool's holds alone, by the database's clock.
ALTER TABLE hotrow_source ADD COLUMN expiry_lease_ms BIGINT NOT NULL DEFAULT 0;

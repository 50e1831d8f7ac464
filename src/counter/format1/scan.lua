-- One step of SCAN, on the server that has a counter's keys.
-- KEYS: a key that exists, and one that never does. Cluster refuses that pair while their slot moves, when
--       neither of its two servers has all of the keys.
-- ARGV: the cursor and the pattern.
return redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000)

-- Releases a lock, if it is still the caller's.
-- KEYS: the lock. ARGV: the caller's token, and the channel to tell or "".
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '' then redis.call('PUBLISH', ARGV[2], '') end

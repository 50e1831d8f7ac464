-- Removes the marks of keys that have no row, unless a key has been added to since: its row may exist by now.
-- KEYS: the hash, then the marks of each key.
-- ARGV: the keys.
for i, key in ipairs(ARGV) do
  if redis.call('HEXISTS', KEYS[1], 'k:' .. key) == 0 then redis.call('UNLINK', KEYS[i + 1]) end
end
return 0

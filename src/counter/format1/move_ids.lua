-- Gives ids their names of format 2. They expire when they would have.
-- KEYS: pairs of an old key and its new one.
for i = 1, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
end
return 0

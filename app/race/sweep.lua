-- One step of removing the keys under a prefix. It is a script so that a cluster runs it where they are.
-- KEYS: the prefix. ARGV: SCAN's cursor.
-- Returns the next cursor.
local page = redis.call('SCAN', ARGV[1], 'MATCH', KEYS[1] .. '*', 'COUNT', 1000)
for _, key in ipairs(page[2]) do redis.call('UNLINK', key) end
return page[1]

-- Takes places from a row's count, or gives them back.
-- KEYS: the count. ARGV: the places wanted, or minus those given back.
-- Returns how many were granted, or -1 if there is no count, as after it has expired.
local left = redis.call('GET', KEYS[1])
if not left then return -1 end
local granted = math.min(tonumber(left), tonumber(ARGV[1]))
if granted ~= 0 then redis.call('DECRBY', KEYS[1], string.format('%d', granted)) end
return granted

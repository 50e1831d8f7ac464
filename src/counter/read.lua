-- ARGV: keys.
-- Returns the position, key, amount and epoch of each of their entries.
--@include hash.lua
local entries = {}
for _, wanted in ipairs(ARGV) do
  for position in string.gmatch(redis.call('HGET', hash, 'k:' .. wanted) or '', '%d+') do
    local epoch, key, amount = state.entry(position)
    entries[#entries + 1] = { tonumber(position), key, amount, epoch }
  end
end
return entries

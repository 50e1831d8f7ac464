-- KEYS: sets of marks.
-- ARGV: the most marks to return.
-- Returns, for each mark, its set's place among KEYS, from 1, and its user.
local marks = {}
for place, key in ipairs(KEYS) do
  local room = ARGV[1] - #marks
  if room == 0 then break end
  for _, user in ipairs(redis.call('ZRANGE', key, 0, room - 1)) do marks[#marks + 1] = { place, user } end
end
return marks

-- Finds the marks that have not lapsed. It changes nothing.
-- KEYS: the marks of some rows.
-- ARGV: once_per in ms; then a user for each of KEYS.
-- Returns a digit for each of KEYS: 1 if its user has a mark there, and otherwise 0.
local time = redis.call('TIME')
local lapsed_ms = math.max(time[1] * 1000 + math.floor(time[2] / 1000) - tonumber(ARGV[1]), 0)
local digits = {}
for i, marks in ipairs(KEYS) do
  digits[i] = (tonumber(redis.call('ZSCORE', marks, ARGV[i + 1])) or 0) > lapsed_ms and '1' or '0'
end
return table.concat(digits)

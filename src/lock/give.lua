--@include lease.lua

-- The clock keeps tokens rising when the key is lost or old, and the key when the clock steps back.
local function next_token()
  local counted = redis.call('INCR', last_token)
  if counted >= now_us then return digits(counted) end
  local token = digits(now_us)
  redis.call('SET', last_token, token)
  return token
end

local function give(who, how, ms)
  local token = next_token()
  redis.call('HSET', grants, who, token)
  redis.call('HSET', lock, 'mode', how, field_of(who, how), '1')
  set_lease(who, how, ms)
  return token
end

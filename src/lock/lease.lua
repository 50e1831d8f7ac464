-- Under readers the lock's time only grows, since Java's readers count on it. Ours lapse by their scores.
local function set_lease(holder, its_mode, ms)
  if its_mode == 'write' then
    redis.call('PEXPIRE', lock, ms)
    redis.call('PEXPIRE', grants, ms)
    return
  end
  -- A full Redis lets a script add only after a write that adds nothing. It must not empty the set either:
  -- a slot that is moving would not let the script make it again.
  redis.call('ZREM', readers, '')
  redis.call('ZADD', readers, digits(now + ms), holder)
  for _, key in ipairs({ lock, grants, readers }) do
    if redis.call('PTTL', key) < tonumber(ms) then redis.call('PEXPIRE', key, ms) end
  end
  -- Without it, a Java reader that leaves would delete the lock under us.
  if reader_key and holder == owner then redis.call('SET', reader_key, '1', 'PX', ms) end
end

-- The record of each user who has a place, in the hash `users`. A poll needs only its record, so that it costs the
-- same in a queue of any length.
--   due         waiting: when the place is lost, by the room's clock. Inside: when it comes free, by Redis's.
--   expires_at  of the ticket, or 0 while the user waits
--   turn        the position plus the room's `admitted`, when the position was last looked up; 0 if it never was
--   dropped     the room's `dropped` at that time
local records = {}  -- those that this step has read, with false for a user who has none

local function load_records(names)
  if #names == 0 then return end
  for i, packed in ipairs(redis.call('HMGET', users, unpack(names))) do
    if records[names[i]] == nil then
      if packed then
        local due, expires_at, turn, dropped = struct.unpack('<dddd', packed)
        records[names[i]] = { due = due, expires_at = expires_at, turn = turn, dropped = dropped }
      else
        records[names[i]] = false
      end
    end
  end
end

-- Skips those who have none.
local function save_records(names)
  local fields = {}
  for _, name in ipairs(names) do
    local record = records[name]
    if record then
      fields[#fields + 1] = name
      fields[#fields + 1] = struct.pack('<dddd', record.due, record.expires_at, record.turn, record.dropped)
    end
  end
  if #fields > 0 then redis.call('HSET', users, unpack(fields)) end
end

local function delete_records(names)
  for _, name in ipairs(names) do records[name] = false end
  redis.call('HDEL', users, unpack(names))
end

-- The start of every script: one bucket's keys, and the writes to them. Writes
-- are gathered and made at the end, so a script that fails changes nothing.
-- format.go describes the records.
local boxes, data = KEYS[1], KEYS[2]
local call, encode, decode, min, max = redis.call, struct.pack, struct.unpack, math.min, math.max

local FORMAT = 1
local headers, puts, drops = {}, {}, {}
local size, writes, grown = 0, 0, 0

-- begin reads the bucket's totals, and returns the headers of the mailboxes that
-- the first count arguments name, from index 2.
local function begin(count)
  local found = call('HMGET', boxes, 'totals', unpack(ARGV, 1, count))
  if found[1] then
    local format = found[1]:byte(1)
    if format > FORMAT then
      error(redis.error_reply('FORMAT a newer Weir has stored mailboxes in format ' .. format .. ', and this one reads format ' .. FORMAT))
    end
    size, writes = decode('<dd', found[1], 2)
  end
  return found
end

local function set(list, field, value)
  local n = #list
  list[n + 1], list[n + 2] = field, value
end

-- Lua passes only so many arguments to one call.
local function each(command, key, list)
  for i = 1, #list, 1000 do
    call(command, key, unpack(list, i, min(i + 999, #list)))
  end
end

-- finish makes the writes. Its answer starts with the bucket's count of writes
-- before and after, by which a node notices that Redis has lost some.
local function finish(answer, force)
  local before = writes
  if force or headers[1] then
    writes = writes + 1
    set(headers, 'totals', encode('<Bdd', FORMAT, size + grown, writes))
    each('HSET', data, puts)
    each('HDEL', data, drops)
    each('HSET', boxes, headers)
  end
  return {before, writes, answer}
end

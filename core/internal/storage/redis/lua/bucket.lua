-- The start of every script: the loop over its buckets, and the writes to them.
-- A bucket's writes are gathered and made at its end, so one whose work fails
-- does not change. format.go describes the records, and scripts.go sets FORMAT.
local call, encode, decode, min, max = redis.call, struct.pack, struct.unpack, math.min, math.max
local ARGV = ARGV

-- The current bucket's keys. Its arguments are those after base, up to top.
local boxes, data, base, top
local headers, puts, drops = {}, {}, {}
local headerCount, putCount, dropCount, size, writes
-- removed is the ID of a mailbox that is to go.
local removed

local function damage(what)
  return redis.error_reply('DAMAGED ' .. what)
end

-- Redis's errors are tables. Lua's own come of a record that is not as it was written.
local function explain(problem)
  return type(problem) == 'string' and damage('a record cannot be read: ' .. problem) or problem
end

local function putHeader(field, value)
  headers[headerCount + 1], headers[headerCount + 2], headerCount = field, value, headerCount + 2
end

local function put(field, value)
  puts[putCount + 1], puts[putCount + 2], putCount = field, value, putCount + 2
end

local function drop(field)
  drops[dropCount + 1], dropCount = field, dropCount + 1
end

-- begin reads the bucket's totals, and returns the headers of the mailboxes that
-- its first count arguments name, from index 2.
local function begin(count)
  local found = call('HMGET', boxes, 'totals', unpack(ARGV, base + 1, base + count))
  if found[1] then
    local format = found[1]:byte(1)
    if format > FORMAT then
      error(redis.error_reply('FORMAT a newer Weir has stored format ' .. format .. ', and this version reads ' .. FORMAT))
    end
    size, writes = decode('<dd', found[1], 2)
  end
  return found
end

-- Lua passes only so many arguments to one call.
local function send(command, key, list, count)
  for i = 1, count, 1000 do
    call(command, key, unpack(list, i, min(i + 999, count)))
  end
end

-- eachBucket calls work for each pair of keys. work returns an answer, and true
-- to write even if no header has changed. Each answer follows the bucket's count
-- of writes before and after, by which a node notices that Redis has lost some.
local function eachBucket(work)
  local answers, counts = {}, ARGV[#ARGV]
  top = 0
  for i = 1, #KEYS / 2 do
    boxes, data, base, top = KEYS[2 * i - 1], KEYS[2 * i], top, top + decode('<I4', counts, 4 * i - 3)
    headerCount, putCount, dropCount, size, writes, removed = 0, 0, 0, 0, 0, nil
    local done, answer, force = xpcall(work, explain)
    if not done then
      error(answer)
    end
    local before = writes
    if force or headerCount > 0 then
      writes = writes + 1
      putHeader('totals', encode('<Bdd', FORMAT, size, writes))
      send('HSET', data, puts, putCount)
      send('HDEL', data, drops, dropCount)
      send('HSET', boxes, headers, headerCount)
    end
    if removed then
      call('HDEL', boxes, removed)
    end
    answers[3 * i - 2], answers[3 * i - 1], answers[3 * i] = before, writes, answer
  end
  return answers
end

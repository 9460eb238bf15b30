-- Removing entries. A cursor moves at once over any number of them, and the runs
-- behind it are deleted by this script and by later ones, a bounded number each.
local PIECE, HELD = 24, 12
local allowance = 2000
local blobs = {}

-- weight is about the memory that runs take in Redis, without their blobs.
local function weight(runs, entries, inlineBytes)
  return 136 * runs + 8 * entries + inlineBytes
end

local function blobOf(id)
  local blob = blobs[id]
  if not blob then
    blob = {users = 0, size = 0, stored = false}
    local record = call('HGET', data, 'u' .. id)
    if record then
      blob.stored, blob.users, blob.size = true, decode('<dd', record)
    end
    blobs[id] = blob
  end
  return blob
end

local function settleBlobs()
  if not next(blobs) then
    return
  end
  for id, blob in pairs(blobs) do
    if blob.users > 0 then
      put('u' .. id, encode('<dd', blob.users, blob.size))
      if not blob.stored then
        put('b' .. id, blob.bodies)
        size = size + blob.size
      end
    elseif blob.stored then
      drop('u' .. id)
      drop('b' .. id)
      size = size - blob.size
    end
  end
  blobs = {}
end

-- weigh returns a run's weight, and the ID of its blob.
local function weigh(record)
  local entries, blob, ends = decode('<HBc0', record, 33)
  return weight(1, entries, blob == '' and decode('<I4', record, ends + 4 * (entries - 1)) or 0), blob
end

local function release(id, number)
  local record, field = runRecord(id, number)
  if record then
    local freed, blob = weigh(record)
    drop(field)
    size = size - freed
    if blob ~= '' then
      blob = blobOf(blob)
      blob.users = blob.users - 1
    end
  end
end

-- releasePlain deletes runs that have no blobs, but for the pinned. It need not
-- read them, as what they hold together is known.
local function releasePlain(id, from, to, entries, bytes, pins)
  size = size - weight(to - from, entries, bytes)
  for number = from, to - 1 do
    if pins and pins[number] then
      local record = runRecord(id, number)
      size = size + (record and weigh(record) or 0)
    else
      drop(encode('<c16d', id, number))
    end
  end
end

-- preceding returns the entries and bytes before a run, or nothing if it is missing.
local function preceding(b, number)
  if number == b.endRun then
    return b.endCount, b.endBytes
  end
  local record = runRecord(b.id, number)
  if record then
    return decode('<dd', record, 9)
  end
end

local function pinsOf(pieces)
  local pins = {}
  for at = 1, #pieces, PIECE do
    pins[decode('<d', pieces, at)] = true
  end
  return pins
end

-- collect deletes runs that hold nothing any more, and returns 1 if some are left.
local function collect(b, pieces)
  if b.swept < b.firstRun and allowance > 0 then
    -- The caller repeats until none is left. A few may be missing, but not most.
    local surplus = b.firstRun - b.swept - allowance - putCount
    if surplus > 0 and surplus > 2 * call('HLEN', data) then
      error(damage('a header counts runs that do not exist'))
    end
    local pins = b.swept < b.pinned and pinsOf(pieces or reader(b))
    local stop = min(b.firstRun, b.swept + allowance)
    local fromCount, fromBytes, toCount, toBytes
    if b.swept >= b.plain then
      fromCount, fromBytes = preceding(b, b.swept)
      toCount, toBytes = preceding(b, stop)
    end
    if fromCount and toCount then
      releasePlain(b.id, b.swept, stop, toCount - fromCount, toBytes - fromBytes, pins)
    else
      for number = b.swept, stop - 1 do
        if not (pins and pins[number]) then
          release(b.id, number)
        end
      end
    end
    b.swept, allowance = stop, allowance - (stop - b.swept)
  end
  return b.swept < b.firstRun and 1 or 0
end

-- take ends the wait of the entries before a place that find returned.
local function take(b, number, run, index)
  if not run then
    b.headRun, b.headSeq, b.headCount, b.headBytes = number, b.endSeq, b.endCount, b.endBytes
  elseif run.count + index > b.headCount then
    b.headRun, b.headSeq, b.headCount, b.headBytes = number, run.seq + index, run.count + index, measure(run, 'bytes', index)
  end
end

-- forget removes the entries before such a place, and returns how many waited.
local function forget(b, number, run, index)
  local count, slack = b.headCount, 0
  if not run then
    b.firstRun, b.firstSeq, b.firstBytes, b.firstAt = number, b.endSeq, b.endBytes, 0
  elseif run.seq + index > b.firstSeq then
    b.firstRun, b.firstSeq, b.firstBytes, b.firstAt = number, run.seq + index, measure(run, 'bytes', index), run.at
    -- The part of a run that is gone stops counting, unless others may need it.
    if index > 0 and (run.blob == '' or blobOf(run.blob).users == 1) then
      slack = b.firstBytes - run.bytes
    end
  else
    return 0
  end
  size, b.slack = size + b.slack - slack, slack
  take(b, number, run, index)
  return b.headCount - count
end

-- weighLent works out how much of a Stream's delivered part is still in flight.
local function weighLent(b, pieces)
  b.lent = 0
  if b.firstSeq < b.headSeq and b.firstRun < b.pinned then
    pieces = pieces or reader(b)
    for at = 1, #pieces, PIECE do
      local number, from, to = decode('<ddd', pieces, at)
      if to > b.firstSeq then
        local run = runOf(b, number)
        b.lent = b.lent + measure(run, 'bytes', to - run.seq) - measure(run, 'bytes', max(from, b.firstSeq) - run.seq)
      end
    end
  end
end

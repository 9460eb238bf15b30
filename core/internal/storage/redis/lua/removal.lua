-- Removing entries. A cursor moves at once over any number of them, and the runs
-- behind it are deleted by this script and by later ones, a bounded number each.
local RUN_OVERHEAD, PIECE, HELD = 96, 24, 12
local allowance = 2000
local blobs = {}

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

local function release(id, number)
  local record, field = runRecord(id, number)
  if record then
    drop(field)
    size = size - #record - RUN_OVERHEAD
    if record:byte(35) > 0 then
      local blob = blobOf(decode('Bc0', record, 35))
      blob.users = blob.users - 1
    end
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
    local pins = b.swept < b.pinned and pinsOf(pieces or reader(b))
    local stop = min(b.firstRun, b.swept + allowance)
    for number = b.swept, stop - 1 do
      if not (pins and pins[number]) then
        release(b.id, number)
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

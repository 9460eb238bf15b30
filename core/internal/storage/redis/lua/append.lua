-- Arguments: the mailboxes' IDs, runs and blobs, and last the plan that ties them together.
local plan, now

-- Seqs follow the clock, so that they keep rising even if Redis loses writes.
local time = call('TIME')
local clock = time[1] * 1e6 + time[2]

local function limit(b, mostEntries, mostBytes)
  local dropped = 0
  if b.endCount - b.headCount > mostEntries then
    dropped = forget(b, find(b, b.headRun, 'count', b.endCount - mostEntries))
  end
  if b.endBytes - b.headBytes > mostBytes then
    local number, run, index = find(b, b.headRun, 'bytes', b.endBytes - mostBytes)
    if not run then -- the newest stays
      number, run, index = find(b, b.endRun - 1, 'count', b.endCount - 1)
    end
    dropped = dropped + forget(b, number, run, index)
  end
  if dropped > 0 then
    b.lent = 0
  end
  return dropped
end

-- push adds the runs that the plan lists from one place up to another. It returns
-- the header's first two parts, the new end, and whether that is all there is to do.
local function push(id, header, from, to, mostEntries, mostBytes)
  local seq, number, count, bytes, at, firstAt, firstRun, headCount, headBytes, swept = decode('<dddddddddd', header, WRITER_AT)
  if firstRun == number then
    firstAt, at = now, now
  elseif now > at then -- a search by age needs them in order
    at = now
  end
  if seq < clock then
    seq = clock
  end
  for place = from, to - 1, 16 do
    local template, bodies, entries, length = decode('<I4I4I4I4', plan, place)
    template = ARGV[base + template]
    local field, record = encode('<c16d', id, number), encode('<dddd', seq, count, bytes, at) .. template
    records[field] = record
    put(field, record)
    size = size + #record + RUN_OVERHEAD
    if bodies > 0 then
      local blob = blobOf(decode('Bc0', template, 3))
      blob.users, blob.size, blob.bodies = blob.users + 1, length, ARGV[base + bodies]
    end
    seq, number, count, bytes = seq + entries, number + 1, count + entries, bytes + length
  end
  local done = count - headCount <= mostEntries and bytes - headBytes <= mostBytes and swept == firstRun
  return encode('<c49dddddd', header, seq, number, count, bytes, at, firstAt), seq, done
end

local answers = {}
return eachBucket(function()
  plan = ARGV[top]
  local count, partition, at
  count, partition, now, at = decode('<I4I4d', plan)
  local found, markAt = begin(count), MARKS_AT + 8 * partition
  for i = 1, count do
    local kind, firstHigh, firstLow, last, mostEntries, mostBytes, runs, runsAt = decode('<BI4I4c8ddI4', plan, at)
    at = runsAt + 16 * runs
    local id, header = ARGV[base + i], found[i + 1] or newHeader(kind)
    if #header < markAt then
      header = header .. string.rep('\0', markAt + 7 - #header)
    end
    local markHigh, markLow = decode('<I4I4', header, markAt)
    local start = decode('<d', header, WRITER_AT)

    -- If it starts with a repeat, the caller learns the mark and sends the rest.
    local stop, dropped, untidy = start, 0, 0
    if below(markHigh, markLow, firstHigh, firstLow) then
      local front, done
      front, stop, done = push(id, header, runsAt, at, mostEntries, mostBytes)
      header = front .. header:sub(REST_AT, markAt - 1) .. last .. header:sub(markAt + 8)
      if done then
        putHeader(id, header)
      else
        local b = open(id, header)
        dropped, untidy = limit(b, mostEntries, mostBytes), collect(b)
        close(b)
      end
    end
    answers[i] = encode('<c9ddI4I4I4B', header, start, stop, dropped, markHigh, markLow, untidy)
  end
  settleBlobs()
  return table.concat(answers, '', 1, count)
end)

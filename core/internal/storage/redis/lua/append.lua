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

-- push adds the runs that the plan lists from one place up to another. It returns the
-- header's first two parts, the old end and the new, and whether that is all there is to do.
local function push(id, header, from, to, mostEntries, mostBytes)
  local start, number, count, bytes, at, firstAt, plain, firstRun, headCount, headBytes, swept = decode('<ddddddddddd', header, WRITER_AT)
  if firstRun == number then
    firstAt, at = now, now
  elseif now > at then -- a search by age needs them in order
    at = now
  end
  local seq = start < clock and clock or start
  for place = from, to - 1, 16 do
    local template, bodies, entries, length = decode('<I4I4I4I4', plan, place)
    template = ARGV[base + template]
    put(encode('<c16d', id, number), encode('<dddd', seq, count, bytes, at) .. template)
    if bodies > 0 then
      local blob = blobOf(decode('Bc0', template, 3))
      blob.users, blob.size, blob.bodies = blob.users + 1, length, ARGV[base + bodies]
      plain = number + 1
    end
    size = size + weight(1, entries, bodies > 0 and 0 or length)
    seq, number, count, bytes = seq + entries, number + 1, count + entries, bytes + length
  end
  local done = count - headCount <= mostEntries and bytes - headBytes <= mostBytes and swept == firstRun
  return encode('<c49ddddddd', header, seq, number, count, bytes, at, firstAt, plain), start, seq, done
end

-- findMark returns the header, with a mark that starts with name, and where its Position is.
local function findMark(header, name)
  local at = MARKS_AT - 1
  repeat
    at = header:find(name, at + 1, true)
  until not at or (at - MARKS_AT) % MARK == 0
  if at then
    return header, at + 3
  end
  return header .. name .. '\0\0\0\0\0\0\0\0', #header + 4
end

local answers = {}
return eachBucket(function()
  plan = ARGV[top]
  local count, at = decode('<I4', plan)
  local found = begin(count)
  for i = 1, count do
    local kind, partition, millis, firstHigh, firstLow, last, mostEntries, mostBytes, runs, runsAt = decode('<Bc3dI4I4c8ddI4', plan, at)
    at, now = runsAt + 16 * runs, millis
    local id, header, markAt = ARGV[base + i], findMark(found[i + 1] or newHeader(kind), partition)
    local markHigh, markLow = decode('<I4I4', header, markAt)

    local start, stop, front, done
    local dropped, untidy = 0, 0
    if below(markHigh, markLow, firstHigh, firstLow) then
      local earlier = putCount
      front, start, stop, done = push(id, header, runsAt, at, mostEntries, mostBytes)
      header = front .. header:sub(REST_AT, markAt - 1) .. last .. header:sub(markAt + 8)
      if done then
        putHeader(id, header)
      else
        for j = earlier + 1, putCount, 2 do -- they are not written yet
          records[puts[j]] = puts[j + 1]
        end
        local b = open(id, header)
        dropped, untidy = limit(b, mostEntries, mostBytes), collect(b)
        close(b)
      end
    else -- it starts with a repeat, so the caller learns the mark and sends the rest
      start = decode('<d', header, WRITER_AT)
      stop = start
    end
    answers[i] = encode('<c9ddI4I4I4B', header, start, stop, dropped, markHigh, markLow, untidy)
  end
  settleBlobs()
  return table.concat(answers, '', 1, count)
end)

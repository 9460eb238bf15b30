-- Arguments: the mailboxes' IDs, runs and blobs, and last the plan that ties them together.
local plan = ARGV[#ARGV]
local count, partition, now, at = decode('<I4I4d', plan)
local found = begin(count)

-- Seqs follow the clock, so that they keep rising even if Redis loses writes.
local time = call('TIME')
local clock = time[1] * 1e6 + time[2]

local function push(b, template, bodies)
  local entries, id, ends = decode('<HBc0', template)
  local seq = max(b.endSeq, clock)
  if b.firstRun == b.endRun then
    b.firstAt, b.endAt = now, now
  end
  b.endAt = max(b.endAt, now) -- a search by age needs them in order
  local field = encode('<c16d', b.id, b.endRun)
  local record = encode('<ddddc0', seq, b.endCount, b.endBytes, b.endAt, template)
  records[field] = record
  set(puts, field, record)
  grown = grown + #record + RUN_OVERHEAD
  if bodies then
    local blob = blobOf(id)
    blob.users, blob.size, blob.bodies = blob.users + 1, #bodies, bodies
  end
  b.endRun, b.endSeq, b.endCount = b.endRun + 1, seq + entries, b.endCount + entries
  b.endBytes = b.endBytes + decode('<I4', template, ends + 4 * (entries - 1))
end

local function limit(b, mostEntries, mostBytes)
  local dropped = 0
  if mostEntries > 0 and b.endCount - b.headCount > mostEntries then
    dropped = forget(b, find(b, b.headRun, 'count', b.endCount - mostEntries))
  end
  if mostBytes > 0 and b.endBytes - b.headBytes > mostBytes then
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

local answers, markAt = {}, 8 * partition + 1
for i = 1, count do
  local kind, firstHigh, firstLow, lastHigh, lastLow, mostEntries, mostBytes, runs, runsAt = decode('<BI4I4I4I4ddI4', plan, at)
  at = runsAt + 8 * runs
  local b = open(ARGV[i], kind, found[i + 1])
  local marks, markHigh, markLow = b.marks, 0, 0
  if #marks > markAt then
    markLow, markHigh = decode('<I4I4', marks, markAt)
  end

  -- If it starts with a repeat, the caller learns the mark and sends the rest.
  local start, dropped, untidy = b.endSeq, 0, 0
  if below(markHigh, markLow, firstHigh, firstLow) then
    for run = runsAt, at - 1, 8 do
      local template, bodies = decode('<I4I4', plan, run)
      push(b, ARGV[template], ARGV[bodies])
    end
    marks = #marks > markAt and marks or marks .. string.rep('\0', markAt - 1 - #marks)
    b.marks = encode('<c0I4I4c0', marks:sub(1, markAt - 1), lastLow, lastHigh, marks:sub(markAt + 8))
    dropped = limit(b, mostEntries, mostBytes)
    untidy = collect(b)
    close(b)
  end
  answers[i] = encode('<dddI4I4I4I4B', start, b.endSeq, dropped, b.epochHigh, b.epochLow, markHigh, markLow, untidy)
end
settleBlobs()
return finish(table.concat(answers))

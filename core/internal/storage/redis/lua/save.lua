-- Arguments: the mailboxes' IDs, their progress, the entries to hold, and last
-- how many mailboxes there are, who saves, and which of its calls this is.
local saver, turn

-- keep returns the pieces that stay in flight or get there: those parts of the
-- ranges of Seqs that were in flight or waiting, and are below b.next.
local function keep(b, ranges, before)
  local pieces, old, number = {}, 1, b.headRun
  b.pinned = 0
  for at = 1, #ranges, 16 do
    local from, to = decode('<dd', ranges, at)
    while old < #before do
      local run, oldFrom, oldTo = decode('<ddd', before, old)
      if max(from, oldFrom) < min(to, oldTo) then
        pieces[#pieces + 1], b.pinned = encode('<ddd', run, max(from, oldFrom), min(to, oldTo)), run + 1
      end
      if oldTo > to then
        break
      end
      old = old + PIECE
    end
    from, to = max(from, b.headSeq), min(to, b.next)
    while from < to do
      local run, index
      number, run, index = find(b, number, 'seq', from)
      if not run or run.seq + index >= to then
        break
      end
      from = min(to, run.seq + run.entries)
      pieces[#pieces + 1], b.pinned = encode('<ddd', number, run.seq + index, from), number + 1
    end
  end
  return table.concat(pieces)
end

-- unpin deletes the runs that collect passed over and that have now landed.
local function unpin(b, before, pieces)
  local pins = pinsOf(pieces)
  for at = 1, #before, PIECE do
    local number = decode('<d', before, at)
    if number < b.swept and not pins[number] then
      pins[number] = true
      release(b.id, number)
    end
  end
end

-- hold stores the new held entries, deletes those no longer wanted, and returns the list.
local function hold(b, wanted, before)
  local sizes, list = {}, {}
  for at = 1, #before, HELD do
    local seq, bytes = decode('<c8I4', before, at)
    sizes[seq] = bytes
    size = size - bytes
  end
  for at = 1, #wanted, HELD do
    local seq, argument = decode('<c8I4', wanted, at)
    local bytes = sizes[seq]
    if argument > 0 then
      bytes = #ARGV[base + argument]
      put('h' .. b.id .. seq, ARGV[base + argument])
    end
    if bytes then
      list[#list + 1], sizes[seq] = encode('<c8I4', seq, bytes), nil
      size = size + bytes
    end
  end
  for seq in pairs(sizes) do
    drop('h' .. b.id .. seq)
  end
  b.held = #list
  return table.concat(list)
end

local function save(b, next, ranges, wanted, state)
  local before, heldBefore, pieces, held = '', '', '', ''
  if b.pinned > 0 or b.held > 0 then
    before, heldBefore = reader(b)
  end
  b.next, b.pinned, b.saver, b.turn = max(b.next, min(next, b.endSeq)), 0, saver, turn
  if ranges ~= '' then
    pieces = keep(b, ranges, before)
  end
  if before ~= '' then
    unpin(b, before, pieces)
  end
  if wanted ~= '' or heldBefore ~= '' then
    held = hold(b, wanted, heldBefore)
  end
  if b.next > b.headSeq then
    local move = b.kind == STREAM and take or forget
    move(b, find(b, b.headRun, 'seq', b.next))
  end
  if b.kind == STREAM then
    weighLent(b, pieces)
  end
  put(b.id, encode('<I4', #pieces) .. pieces .. encode('<I4', #held) .. held .. state)
  local untidy = collect(b, pieces)
  close(b)
  return untidy
end

-- drain is the save of a reader that has finished with all of its mailbox.
-- Without runs, the counting can start again from zero.
local function drain(id, header, endSeq, state)
  local endRun, count, bytes, _, _, plain = decode('<dddddd', header, WRITER_AT + 8)
  local swept, pinned, held, slack = decode('<dddd', header, REST_AT + 24)
  if pinned + held > 0 or endRun - swept > allowance or not countable(swept, endRun) then
    return false
  end
  if swept == 0 and plain == 0 then
    releasePlain(id, 0, endRun, count, bytes)
  else
    for number = swept, endRun - 1 do
      release(id, number)
    end
  end
  size, allowance = size + slack, allowance - (endRun - swept)
  put(id, '\0\0\0\0\0\0\0\0' .. state)
  putHeader(id, encode('<c9dddddd', header, saver, turn, endSeq, endSeq, endSeq, endSeq) .. EMPTY .. header:sub(MARKS_AT))
  return true
end

local answers = {}
return eachBucket(function()
  local count
  count, saver, turn = decode('<I4dd', ARGV[top])
  local found = begin(count)
  for i = 1, count do
    local kind, epochHigh, epochLow, next, ranges, wanted, state = decode('<BI4I4dI4c0I4c0I4c0', ARGV[base + count + i])
    local id, header = ARGV[base + i], found[i + 1] or newHeader(kind)
    local fenceHigh, fenceLow, lastSaver, lastTurn = decode('<I4I4dd', header, 2)
    local endSeq = decode('<d', header, WRITER_AT)
    local finished = kind ~= STREAM and next >= endSeq and ranges == '' and wanted == ''
    if below(epochHigh, epochLow, fenceHigh, fenceLow) then
      answers[i] = 1
    elseif lastSaver == saver and lastTurn > turn then
      answers[i] = 0 -- it was given up on, and has come after later ones
    elseif finished and drain(id, header, endSeq, state) then
      answers[i] = 0
    else
      answers[i] = 2 * save(open(id, header), next, ranges, wanted, state)
    end
  end
  settleBlobs()
  return string.char(unpack(answers, 1, count))
end)

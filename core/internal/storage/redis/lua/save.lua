-- Arguments: the mailboxes' IDs, their progress, the entries to hold, and last
-- how many mailboxes there are, who saves, and which of its calls this is.
local count, saver, turn = decode('<I4dd', ARGV[#ARGV])
local found = begin(count)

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
      release(b, number)
    end
  end
end

-- hold stores the new held entries, deletes those no longer wanted, and returns the list.
local function hold(b, wanted, before)
  local sizes, list = {}, {}
  for at = 1, #before, HELD do
    local seq, bytes = decode('<c8I4', before, at)
    sizes[seq] = bytes
    grown = grown - bytes
  end
  for at = 1, #wanted, HELD do
    local seq, argument = decode('<c8I4', wanted, at)
    local bytes = sizes[seq]
    if argument > 0 then
      bytes = #ARGV[argument]
      set(puts, 'h' .. b.id .. seq, ARGV[argument])
    end
    if bytes then
      list[#list + 1], sizes[seq] = encode('<c8I4', seq, bytes), nil
      grown = grown + bytes
    end
  end
  for seq in pairs(sizes) do
    drops[#drops + 1] = 'h' .. b.id .. seq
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
  set(puts, b.id, encode('<I4c0I4c0c0', #pieces, pieces, #held, held, state))
  local untidy = collect(b, pieces)
  close(b)
  return untidy
end

local answers = {}
for i = 1, count do
  local kind, epochHigh, epochLow, next, ranges, wanted, state = decode('<BI4I4dI4c0I4c0I4c0', ARGV[count + i])
  local b = open(ARGV[i], kind, found[i + 1])
  local fenced, untidy = below(epochHigh, epochLow, b.epochHigh, b.epochLow), 0
  -- A call that was given up on may still arrive, after later ones.
  if not fenced and not (b.saver == saver and b.turn > turn) then
    untidy = save(b, next, ranges, wanted, state)
  end
  answers[i] = (fenced and 1 or 0) + 2 * untidy
end
settleBlobs()
return finish(string.char(unpack(answers)))

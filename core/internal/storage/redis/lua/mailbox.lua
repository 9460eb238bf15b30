-- A mailbox's header, and the search through its runs.
--
-- Its entries from first up to head are a Stream's delivered ones, and those up
-- to end wait. Each of the three places has a Seq, a run's number and the bytes
-- before it. Of the runs before first, those before swept have been deleted
-- unless they hold an entry in flight, which none from pinned on does. lent is
-- how much of the delivered part is in flight, and slack how much of the first
-- run no longer counts. No run from plain on has a blob. A mark follows for each
-- partition that it has had entries from: 255, the partition and a Position.
--
-- A header has three parts, so that the commonest changes need not unpack it all.
local STREAM = 1
local READER, WRITER, REST = '<BI4I4ddddd', 'ddddddd', 'dddddddddd'
local WRITER_AT, REST_AT, MARKS_AT, MARK = 50, 106, 186, 11
local HEADER = READER .. WRITER .. REST
-- EMPTY follows endSeq in a mailbox without runs.
local EMPTY = string.rep('\0', MARKS_AT - WRITER_AT - 8)

local function newHeader(kind)
  return encode(READER .. 'd', kind, 0, 0, 0, 0, 0, 1, 1, 1) .. EMPTY
end

-- Counting over other numbers might never end, and all of Redis would wait.
local function countable(from, to)
  return 0 <= from and from <= to and to < 2 ^ 53
end

local function open(id, header)
  local kind, epochHigh, epochLow, saver, turn, next, firstSeq, headSeq, endSeq, endRun, endCount, endBytes, endAt, firstAt, plain,
    firstRun, headCount, headBytes, swept, pinned, held, slack, firstBytes, headRun, lent = decode(HEADER, header)
  if not countable(swept, endRun) then
    error(damage('a header contradicts itself'))
  end
  return {
    id = id, kind = kind, epochHigh = epochHigh, epochLow = epochLow, saver = saver, turn = turn, next = next,
    firstRun = firstRun, firstSeq = firstSeq, firstBytes = firstBytes, firstAt = firstAt,
    headRun = headRun, headSeq = headSeq, headCount = headCount, headBytes = headBytes,
    endRun = endRun, endSeq = endSeq, endCount = endCount, endBytes = endBytes, endAt = endAt, plain = plain,
    swept = swept, pinned = pinned, lent = lent, slack = slack, held = held, marks = header:sub(MARKS_AT),
  }
end

local function close(b)
  putHeader(b.id, encode(HEADER, b.kind, b.epochHigh, b.epochLow, b.saver, b.turn, b.next, b.firstSeq, b.headSeq,
    b.endSeq, b.endRun, b.endCount, b.endBytes, b.endAt, b.firstAt, b.plain,
    b.firstRun, b.headCount, b.headBytes, b.swept, b.pinned, b.held, b.slack, b.firstBytes, b.headRun, b.lent) .. b.marks)
end

-- Lua's numbers have 53 bits, so epochs and positions come in two halves.
local function below(high, low, otherHigh, otherLow)
  return high < otherHigh or high == otherHigh and low < otherLow
end

-- records has the runs that this script has read or added.
local records = {}

local function runRecord(id, number)
  local field = encode('<c16d', id, number)
  local record = records[field] or call('HGET', data, field)
  records[field] = record
  return record, field
end

local function runOf(b, number)
  local record = runRecord(b.id, number)
  if not record then
    error(damage('a run of entries is missing'))
  end
  local seq, count, bytes, at, entries, blob, ends = decode('<ddddHBc0', record)
  return {seq = seq, count = count, bytes = bytes, at = at, entries = entries, blob = blob, ends = ends, record = record}
end

-- measure returns the seq, count, bytes or at of the entry with an index.
local function measure(run, what, index)
  if index == 0 or what == 'at' then
    return run[what]
  elseif what == 'bytes' then
    return run.bytes + decode('<I4', run.record, run.ends + 4 * (index - 1))
  end
  return run[what] + index
end

-- find returns the first entry, from run number low on, whose measure reaches
-- value: its run's number, its run and its index. At the end the run is nil.
local function find(b, low, what, value)
  if what == 'seq' and value >= b.endSeq then
    return b.endRun
  end
  -- It is usually near, so the steps start small.
  local high, step, found = b.endRun, 1, nil
  while low < high do
    local number = min(low + step - 1, math.floor((low + high) / 2))
    local run = runOf(b, number)
    if measure(run, what, run.entries - 1) >= value then
      high, found = number, run
    else
      low, step = number + 1, step * 2
    end
  end
  if not found then
    return low
  end
  local first, last = 0, found.entries - 1
  while first < last do
    local index = math.floor((first + last) / 2)
    if measure(found, what, index) >= value then
      last = index
    else
      first = index + 1
    end
  end
  return low, found, first
end

-- reader returns the pieces in flight, the held entries and the reader's state.
local function reader(b)
  local record = call('HGET', data, b.id)
  if not record then
    return '', '', ''
  end
  local pieces, held, state = decode('<I4c0I4c0', record)
  return pieces, held, record:sub(state)
end

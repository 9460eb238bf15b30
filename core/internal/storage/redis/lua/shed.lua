-- Arguments: a mailbox's ID, then the fields of a Shedding. With none of them it
-- only deletes runs that earlier scripts have left.
return eachBucket(function()
  local header = begin(1)[2]
  if not header then
    return encode('<dB', 0, 0)
  end
  local b = open(ARGV[base + 1], header)
  local before, deliveredBytes, waitingBytes = decode('<ddd', ARGV[base + 2])

  local function delivered()
    weighLent(b)
    return b.headBytes - b.firstBytes - b.lent
  end

  local dropped, waitingFrom = 0, b.headBytes
  local rest = max(0, delivered() - deliveredBytes)
  while delivered() > rest do
    local first = b.firstSeq
    forget(b, find(b, b.firstRun, 'bytes', b.firstBytes + delivered() - rest))
    if not (b.firstSeq > first) then
      error(damage('a header counts bytes that no entry has'))
    end
  end
  if before > 0 then
    dropped = forget(b, find(b, b.firstRun, 'at', before))
  end
  if waitingBytes > 0 then
    dropped = dropped + forget(b, find(b, b.firstRun, 'bytes', waitingFrom + waitingBytes))
  end
  weighLent(b)
  local untidy = collect(b)
  close(b)
  settleBlobs()
  return encode('<dB', dropped, untidy)
end)

-- Arguments: a mailbox's ID, then its kind and the new reader's epoch.
return eachBucket(function()
  local header = begin(1)[2]
  local kind, epochHigh, epochLow = decode('<BI4I4', ARGV[base + 2])
  local b = open(ARGV[base + 1], header or newHeader(kind))
  if below(b.epochHigh, b.epochLow, epochHigh, epochLow) then
    b.epochHigh, b.epochLow = epochHigh, epochLow
    close(b)
  end
  return {encode('<dd', b.next, b.endSeq), reader(b)}
end)

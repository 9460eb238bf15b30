-- Arguments: a mailbox's ID, then its kind and the new reader's epoch.
local header = begin(1)[2]
local kind, epochHigh, epochLow = decode('<BI4I4', ARGV[2])
local b = open(ARGV[1], kind, header)
if below(b.epochHigh, b.epochLow, epochHigh, epochLow) then
  b.epochHigh, b.epochLow = epochHigh, epochLow
  close(b)
end
return finish({encode('<dd', b.next, b.endSeq), reader(b)})

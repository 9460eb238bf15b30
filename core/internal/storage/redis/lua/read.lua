-- Arguments: a mailbox's ID, then the Seq to start at and how many entries and
-- bytes are wanted. It answers with whole runs, and leaves their blobs to the caller.
local MOST_RUNS = 512
return eachBucket(function()
  local b = open(ARGV[base + 1], begin(1)[2] or newHeader(0))
  local from, entries, bytes = decode('<ddd', ARGV[base + 2])
  from = max(from, b.firstSeq)

  local answer = {encode('<dd', from, b.endSeq), from < b.headSeq and b.pinned > 0 and reader(b) or ''}
  local first, run, index = find(b, b.firstRun, 'seq', from)
  if run then
    local enoughCount, enoughBytes = run.count + index + entries, measure(run, 'bytes', index) + bytes
    for number = first, min(b.endRun, first + MOST_RUNS) - 1 do
      run = runOf(b, number)
      answer[#answer + 1] = run.record
      if run.count + run.entries >= enoughCount or measure(run, 'bytes', run.entries) >= enoughBytes then
        break
      end
    end
  end
  return answer
end)

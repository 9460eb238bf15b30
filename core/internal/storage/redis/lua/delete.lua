-- Argument: a mailbox's ID. It answers 1 if the mailbox is empty now, but it
-- takes another call to delete the rest. A second argument says that the mailbox
-- is damaged, and that its entries are to be left behind.
return eachBucket(function()
  local header = begin(1)[2]
  if not header then
    return '\0'
  end
  if top > base + 1 then
    removed = ARGV[base + 1]
    drop(removed)
    return '\0', true
  end
  local b = open(ARGV[base + 1], header)
  local pieces, held = reader(b)
  for number in pairs(pinsOf(pieces)) do
    if number < b.swept then
      release(b.id, number)
    end
  end
  for at = 1, #held, HELD do
    local seq, bytes = decode('<c8I4', held, at)
    drop('h' .. b.id .. seq)
    size = size - bytes
  end
  drop(b.id)
  b.pinned, b.held, b.lent = 0, 0, 0

  forget(b, b.endRun)
  local untidy = collect(b)
  if untidy > 0 then
    close(b)
  else
    removed = b.id
  end
  settleBlobs()
  return string.char(untidy), true
end)

-- Argument: a mailbox's ID. It answers 1 if the mailbox is empty now, but it
-- takes another call to delete the rest.
local header = begin(1)[2]
if not header then
  return finish('\0')
end
local b = open(ARGV[1], 0, header)
local pieces, held = reader(b)
for number in pairs(pinsOf(pieces)) do
  if number < b.swept then
    release(b, number)
  end
end
for at = 1, #held, HELD do
  local seq, bytes = decode('<c8I4', held, at)
  drops[#drops + 1] = 'h' .. b.id .. seq
  grown = grown - bytes
end
drops[#drops + 1] = b.id
b.pinned, b.held, b.lent = 0, 0, 0

forget(b, b.endRun)
local untidy = collect(b)
if untidy > 0 then
  close(b)
end
settleBlobs()
local answer = finish(string.char(untidy), true)
if untidy == 0 then
  call('HDEL', boxes, b.id)
end
return answer

-- Writes without changing a mailbox. Replicas that have this write have all
-- earlier ones, whichever connection made them.
return eachBucket(function()
  begin(0)
  return '', true
end)

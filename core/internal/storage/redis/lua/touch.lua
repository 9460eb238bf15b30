-- Writes without changing a mailbox. Replicas that have this write have all
-- earlier ones, whichever connection made them.
begin(0)
return finish('', true)

package mailbox

// Unsynced implements storage.WriteBehind.
func (s *Store) Unsynced() (passing, backlogs int64) {
	// An entry costs about this much to write, beside its body.
	const entryCost = 64
	for i := range s.stripes {
		st := &s.stripes[i]
		st.Lock()
		for _, b := range st.changed {
			from := b.loose()
			passing += b.end.offset - from.offset + int64(b.end.seq-from.seq)*entryCost
			if b.packer != nil {
				backlogs += int64(len(b.packer.chunks)) * chunkSize
			}
			for j := range b.flights {
				if f := &b.flights[j]; f.inMemory {
					passing += int64(len(f.body)) + entryCost
				}
			}
		}
		st.Unlock()
	}
	return passing, backlogs
}

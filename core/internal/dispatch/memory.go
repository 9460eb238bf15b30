package dispatch

import (
	"slices"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
)

const (
	checkpointVersion = 1
	// RememberedWriters bounds the list, which gains one with every restart.
	RememberedWriters = 256
)

// memory is what a Dispatcher knows of the log behind it.
type memory struct {
	next uint64
	// writers has the one that appended last at its end.
	writers []writer
	guards  map[[16]byte]map[uint16]struct{}
}

type writer struct{ id, serial uint64 }

// repeats reports whether a record has been seen before.
func (m *memory) repeats(id, serial uint64) bool {
	for i, w := range slices.Backward(m.writers) {
		if w.id == id {
			if serial <= w.serial {
				return true
			}
			m.writers = slices.Delete(m.writers, i, i+1)
			break
		}
	}
	if len(m.writers) == RememberedWriters {
		m.writers = slices.Delete(m.writers, 0, 1)
	}
	m.writers = append(m.writers, writer{id, serial})
	return false
}

// admits applies an item to the guards and reports whether it has a message to
// deliver.
func (m *memory) admits(item *message.Item) bool {
	switch item.Kind {
	case message.Plain, message.ClientEvent:
		return true
	case message.Guarded:
		return m.raise(item.Guard)
	case message.Release:
		m.lower(item.Guard)
	case message.Forget:
		delete(m.guards, item.Guard.Owner)
	}
	return false
}

// raise puts a guard up and reports whether it was down.
func (m *memory) raise(g message.Guard) bool {
	ids := m.guards[g.Owner]
	if _, up := ids[g.PacketID]; up {
		return false
	}
	if ids == nil {
		ids = map[uint16]struct{}{}
		m.guards[g.Owner] = ids
	}
	ids[g.PacketID] = struct{}{}
	return true
}

func (m *memory) lower(g message.Guard) {
	ids := m.guards[g.Owner]
	delete(ids, g.PacketID)
	if len(ids) == 0 {
		delete(m.guards, g.Owner)
	}
}

func (m *memory) save() []byte {
	data := pack.Number([]byte{checkpointVersion}, m.next)
	data = pack.Number(data, len(m.writers))
	for _, w := range m.writers {
		data = pack.Number(pack.Number(data, w.id), w.serial)
	}
	data = pack.Number(data, len(m.guards))
	for owner, ids := range m.guards {
		data = pack.Number(append(data, owner[:]...), len(ids))
		for id := range ids {
			data = pack.Number(data, id)
		}
	}
	return data
}

func (m *memory) load(data []byte) error {
	m.guards = map[[16]byte]map[uint16]struct{}{}
	if data == nil {
		return nil
	}
	r := pack.ReadVersion(data, checkpointVersion)
	m.next = r.Number()
	for range r.Count() {
		m.writers = append(m.writers, writer{id: r.Number(), serial: r.Number()})
	}
	for range r.Count() {
		owner := r.ID()
		for range r.Count() {
			m.raise(message.Guard{Owner: owner, PacketID: uint16(r.Number())})
		}
	}
	return r.Err()
}

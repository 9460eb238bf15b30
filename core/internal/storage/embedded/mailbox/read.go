package mailbox

import (
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// page is what a Read has found so far.
type page struct {
	entries            []storage.Entry
	next               uint64
	roomEntries, bytes int
}

// full is never true of an empty page, which would look like the mailbox's end.
func (p *page) full() bool { return len(p.entries) > 0 && (p.roomEntries <= 0 || p.bytes <= 0) }

// add passes over the copies that a Stream has of its entries in flight.
func (p *page) add(entry storage.Entry, size int, head uint64, flights []flight) (added bool) {
	p.next = entry.Seq + 1
	if entry.Seq < head {
		if _, inFlight := findFlight(flights, entry.Seq); inFlight {
			return false
		}
	}
	p.entries = append(p.entries, entry)
	p.roomEntries--
	p.bytes -= size
	return true
}

// reserve makes room for about as many entries as the page will get.
func (p *page) reserve(b *box) {
	count := b.end.seq - p.next
	average := uint64(b.end.offset-b.first.known.offset)/(b.end.seq-b.first.known.seq) + 1
	count = min(count, uint64(max(p.roomEntries, 1)), uint64(max(p.bytes, 0))/average+1)
	p.entries = slices.Grow(p.entries, int(count))
}

// Read implements storage.Store.
func (s *Store) Read(ctx context.Context, mailbox storage.Mailbox, from uint64, maxEntries, maxBytes int) ([]storage.Entry, uint64, error) {
	if err := s.db.Err(ctx); err != nil {
		return nil, from, err
	}
	st := s.stripe(mailbox.ID)
	var p page
	var life uint64
	for start := true; start || !p.full(); start = false {
		st.Lock()
		b := st.box(mailbox.ID)
		if start || b.life != life {
			p, life = page{next: from, roomEntries: maxEntries, bytes: maxBytes}, b.life
		}
		if p.next = min(max(p.next, b.first.seq), b.end.seq); p.next < b.end.seq {
			p.reserve(b)
		}
		if p.next >= b.loose().seq {
			b.readRecent(&p)
			st.Unlock()
			break
		}
		v, err := s.view(ctx, mailbox.ID, b)
		st.Unlock()
		if err != nil {
			return nil, from, err
		}
		err = v.readStored(&p)
		v.close()
		if err != nil {
			return nil, from, err
		}
	}
	return p.entries, p.next, nil
}

func (b *box) readRecent(p *page) {
	for _, r := range b.recent.from(p.next) {
		for _, entry := range r.entries[p.next-r.seq:] {
			if p.full() {
				return
			}
			p.add(storage.Entry{Seq: p.next, Tag: entry.Tag, Body: entry.Body}, len(entry.Body), b.head.seq, b.flights)
		}
	}
}

func (v *view) readStored(p *page) error {
	// Bodies are copied into blocks, not one by one.
	var block []byte
	type wanted struct {
		index int
		body  bodyID
	}
	var separate []wanted
	err := v.walk(p.next, func(r *record) bool {
		entry := storage.Entry{Seq: r.seq, Tag: r.tag}
		if r.separate == 0 {
			if r.size > cap(block)-len(block) {
				left := min(int64(chunkSize), v.loose.offset-r.offset, int64(r.size)*int64(min(p.roomEntries, chunkSize)))
				block = make([]byte, 0, max(int(left), r.size))
			}
			block = append(block, r.body...)
			entry.Body = slices.Clip(block[len(block)-r.size:])
		}
		if p.add(entry, r.size, v.head.seq, v.flights) && r.separate != 0 {
			separate = append(separate, wanted{len(p.entries) - 1, r.separate})
		}
		return !p.full()
	})
	for i := 0; err == nil && i < len(separate); i++ {
		p.entries[separate[i].index].Body, err = v.separateBody(separate[i].body)
	}
	return err
}

// Load implements storage.Store.
func (s *Store) Load(ctx context.Context, mailbox storage.Mailbox, epoch uint64) (storage.Contents, error) {
	if err := s.db.Err(ctx); err != nil {
		return storage.Contents{}, err
	}
	st := s.stripe(mailbox.ID)
	st.Lock()
	if epoch > st.epochs[mailbox.ID] {
		st.epochs[mailbox.ID] = epoch
	}
	b := st.box(mailbox.ID)
	contents := storage.Contents{Next: b.next, State: b.state, End: b.end.seq}
	if len(b.flights) == 0 {
		st.Unlock()
		return contents, nil
	}
	v, err := s.view(ctx, mailbox.ID, b)
	st.Unlock()
	if err != nil {
		return storage.Contents{}, err
	}
	defer v.close()
	if contents.Kept, err = v.readFlights(); err != nil {
		return storage.Contents{}, err
	}
	return contents, nil
}

package mailbox

import (
	"slices"
	"sort"

	"github.com/weirmq/weir/core/internal/storage"
)

// run is the entries of one Addition, in the caller's own slice.
type run struct {
	point
	entries []storage.Entry
}

func (r *run) end() uint64 { return r.seq + uint64(len(r.entries)) }

// runs is a queue of runs that follow each other without a gap.
type runs struct {
	all     []run
	dropped int
}

func (q *runs) live() []run { return q.all[q.dropped:] }

func (q *runs) push(r run) { q.all = append(q.all, r) }

func (q *runs) clone() runs { return runs{all: slices.Clone(q.live())} }

// from returns the runs that end beyond seq.
func (q *runs) from(seq uint64) []run {
	live := q.live()
	return live[sort.Search(len(live), func(i int) bool { return live[i].end() > seq }):]
}

// pointOf returns the point of an entry that the queue has.
func (q *runs) pointOf(seq uint64) point {
	r := &q.from(seq)[0]
	return point{seq, r.offset + sizeOf(r.entries[:seq-r.seq]), r.at}
}

// reaching returns the first Seq whose offset is at least offset, which must be
// beyond the start of the queue.
func (q *runs) reaching(offset int64) uint64 {
	live := q.live()
	r := &live[sort.Search(len(live), func(i int) bool { return live[i].offset >= offset })-1]
	p := r.point
	for ; p.offset < offset && p.seq < r.end(); p.seq++ {
		p.offset += int64(len(r.entries[p.seq-r.seq].Body))
	}
	return p.seq
}

// dropBefore removes the entries before a point.
func (q *runs) dropBefore(p point) {
	for q.dropped < len(q.all) && q.all[q.dropped].seq < p.seq {
		r := &q.all[q.dropped]
		if r.end() > p.seq {
			r.entries, r.point = r.entries[p.seq-r.seq:], p
			break
		}
		*r = run{}
		q.dropped++
	}
	if 2*q.dropped > len(q.all) {
		q.all, q.dropped = slices.Delete(q.all, 0, q.dropped), 0
	}
}

func sizeOf(entries []storage.Entry) (size int64) {
	for i := range entries {
		size += int64(len(entries[i].Body))
	}
	return size
}

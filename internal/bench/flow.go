package bench

import (
	"slices"
	"sort"
)

// flow is what one subscriber has seen of one publisher.
type flow struct {
	next uint64 // one past the highest sequence number
	gaps []gap  // what is lacking below next, in order
}

// gap is the sequence numbers from first up to, but without, end.
type gap struct{ first, end uint64 }

type arrival int

const (
	newest   arrival = iota
	late             // overtaken by a later message
	repeated         // seen before
)

func (f *flow) record(sequence uint64) arrival {
	if sequence >= f.next {
		if sequence > f.next {
			f.gaps = append(f.gaps, gap{f.next, sequence})
		}
		f.next = sequence + 1
		return newest
	}
	i := sort.Search(len(f.gaps), func(i int) bool { return f.gaps[i].end > sequence })
	if i == len(f.gaps) || f.gaps[i].first > sequence {
		return repeated
	}
	halves := []gap{{f.gaps[i].first, sequence}, {sequence + 1, f.gaps[i].end}}
	halves = slices.DeleteFunc(halves, func(g gap) bool { return g.first == g.end })
	f.gaps = slices.Replace(f.gaps, i, i+1, halves...)
	return late
}

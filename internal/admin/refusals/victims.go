package refusals

import (
	"cmp"
	"container/list"
	"net/netip"
)

// source has the entries of one address, with the least recently refused first.
type source struct {
	entries list.List
	place   int // in victims
}

// networkOf is the address or, as one party can have a whole IPv6 /48, that.
func networkOf(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), 48))
	return network
}

func (s *source) oldest() *Entry { return s.entries.Front().Value.(*Entry) }

// victims is a heap whose top is the source that loses an entry when the Log is
// full: the one that has most. Among equals, a client that was refused only once
// goes before one that keeps trying, and then the older before the newer.
type victims []*source

func (v *victims) Len() int { return len(*v) }

func (v *victims) Less(i, j int) bool {
	a, b := (*v)[i], (*v)[j]
	return cmp.Or(
		cmp.Compare(b.entries.Len(), a.entries.Len()),
		cmp.Compare(min(a.oldest().Count, 2), min(b.oldest().Count, 2)),
		a.oldest().Last.Compare(b.oldest().Last),
	) < 0
}

func (v *victims) Swap(i, j int) {
	all := *v
	all[i], all[j] = all[j], all[i]
	all[i].place, all[j].place = i, j
}

func (v *victims) Push(item any) {
	item.(*source).place = len(*v)
	*v = append(*v, item.(*source))
}

func (v *victims) Pop() any {
	all, last := *v, len(*v)-1
	item := all[last]
	all[last], *v = nil, all[:last]
	return item
}

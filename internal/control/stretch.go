package control

import (
	"slices"
	"strings"
)

// Keyed is an item of a list that is in the order of its keys.
type Keyed interface{ Key() string }

// Span asks for a part of such a list.
type Span struct {
	// The keys are beyond After and, unless it is empty, not beyond Through.
	After, Through string
	Limit          int
}

// Stretch is what one source has of a Span. The work for it is bounded, so it may
// stop with fewer than Limit items, or with none.
type Stretch[T Keyed] struct {
	Items []T
	// Through is the key at which it stopped, and empty if it came to the end.
	Through string
}

// Merge joins the sources' Stretches of one Span, as far as all have come. Of items
// with the same key it keeps the earliest source's.
func Merge[T Keyed](limit int, sources ...Stretch[T]) (whole Stretch[T]) {
	type keyed struct {
		key  string
		item *T
	}
	var all []keyed
	for _, source := range sources {
		if source.Through != "" && (whole.Through == "" || source.Through < whole.Through) {
			whole.Through = source.Through
		}
		for i, item := range source.Items {
			all = append(all, keyed{item.Key(), &source.Items[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	all = slices.CompactFunc(all, func(a, b keyed) bool { return a.key == b.key })
	for i, next := range all {
		if whole.Through != "" && next.key > whole.Through {
			break
		}
		if i == limit {
			whole.Through = all[i-1].key
			break
		}
		whole.Items = append(whole.Items, *next.item)
	}
	return whole
}

// Fill reads one Stretch after another, until it has span's Limit or the end, or
// until goOn, which is given the items so far, says no.
func Fill[T Keyed](span Span, read func(Span) (Stretch[T], error), goOn func([]T) bool) (whole Stretch[T], err error) {
	for {
		next, err := read(span)
		if err != nil {
			return whole, err
		}
		whole.Items, whole.Through = append(whole.Items, next.Items...), next.Through
		span.After, span.Limit = next.Through, span.Limit-len(next.Items)
		if next.Through == "" || span.Limit <= 0 || !goOn(whole.Items) {
			return whole, nil
		}
	}
}

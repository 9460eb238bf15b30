// Package batch cuts the lists that a Store is given into parts that name each
// mailbox once, which a Store can apply in any order and any number of
// times.
package batch

import (
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// Append calls add with one part of additions after another.
func Append(additions []storage.Addition, add func([]storage.Addition) error) error {
	return split(additions, func(a *storage.Addition) storage.MailboxID { return a.Mailbox.ID }, add)
}

// Save calls save with one part of progress after another, and sets each Fenced.
//
// It folds one reader's saves into one. Otherwise a repeat of the list would
// apply an earlier save on top of a later one, and so let go of the entries that
// only the later one has in flight.
func Save(progress []storage.Progress, save func([]storage.Progress) error) error {
	var (
		folded = make([]storage.Progress, 0, len(progress))
		into   = make([]int, len(progress))
		latest = make(map[storage.MailboxID]int, len(progress))
	)
	for i, p := range progress {
		at, seen := latest[p.Mailbox.ID]
		if seen && folded[at].Epoch == p.Epoch {
			folded[at] = fold(folded[at], p)
		} else {
			at, folded = len(folded), append(folded, p)
		}
		latest[p.Mailbox.ID], into[i] = at, at
	}
	var err error
	if len(latest) == len(folded) && len(folded) > 0 {
		err = save(folded)
	} else {
		err = split(folded, func(p *storage.Progress) storage.MailboxID { return p.Mailbox.ID }, save)
	}
	for i, at := range into {
		progress[i].Fenced = folded[at].Fenced
	}
	return err
}

// fold returns the save that has the effect of two.
func fold(earlier, later storage.Progress) storage.Progress {
	held := make(map[uint64]bool, len(later.Hold))
	for _, entry := range later.Hold {
		held[entry.Seq] = true
	}
	later.Keep = slices.DeleteFunc(slices.Clone(later.Keep), func(seq uint64) bool {
		_, stayed := slices.BinarySearch(earlier.Keep, seq)
		return !stayed && !held[seq] && (seq < earlier.Next || seq >= storage.FirstHeld)
	})
	later.Next = max(earlier.Next, later.Next)
	later.Hold = slices.Concat(earlier.Hold, later.Hold)
	return later
}

func split[T any](list []T, mailbox func(*T) storage.MailboxID, apply func([]T) error) error {
	for len(list) > 0 {
		seen := make(map[storage.MailboxID]struct{}, len(list))
		count := 0
		for ; count < len(list); count++ {
			if seen[mailbox(&list[count])] = struct{}{}; len(seen) == count {
				break
			}
		}
		if err := apply(list[:count]); err != nil {
			return err
		}
		list = list[count:]
	}
	return nil
}

// Package blocklist holds the clients that operators have blocked, in a form that
// is quick to ask, and says how a block is stored.
package blocklist

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	mostBlocks = 100_000
	// mostPatterns is lower, as those are tried one by one.
	mostPatterns = 1000
)

// List is a set of blocks. Its zero value is empty, and it is safe for concurrent use.
type List struct {
	size atomic.Int64

	mu sync.RWMutex
	// entries has several for a subject only while one replaces another, or if two
	// nodes have blocked it at once.
	entries  map[subject][]*Entry
	patterns []pattern
	// lengths counts the networks by the length of their prefix.
	lengths map[int]int
	// firstExpiry is no later than any entry's, or zero if none expires.
	firstExpiry time.Time
}

type subject struct {
	kind    control.BlockKind
	text    string
	network netip.Prefix
}

type pattern struct {
	glob  access.Glob
	entry *Entry
}

func subjectOf(b *control.Block) subject {
	if b.Kind == control.BlockAddress {
		return subject{kind: b.Kind, network: network(b)}
	}
	return subject{kind: b.Kind, text: b.Value}
}

func isPattern(kind control.BlockKind) bool {
	return kind == control.BlockClientIDPattern || kind == control.BlockUsernamePattern
}

// Add puts e in the place of any entry that is stored under the same key.
func (l *List) Add(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries, l.lengths = map[subject][]*Entry{}, map[int]int{}
	}
	s := subjectOf(&e.Block)
	l.size.Add(1) // first, so that the list never looks empty in between
	l.remove(s, e.Expires)
	l.entries[s] = append(l.entries[s], e)
	if isPattern(e.Kind) {
		l.patterns = append(l.patterns, pattern{access.ParseGlob(e.Value), e})
	} else if e.Kind == control.BlockAddress {
		l.lengths[s.network.Bits()]++
	}
	l.noteExpiry(e)
}

func (l *List) noteExpiry(e *Entry) {
	if !e.Expires.IsZero() && (l.firstExpiry.IsZero() || e.Expires.Before(l.firstExpiry)) {
		l.firstExpiry = e.Expires
	}
}

// Remove takes out the entry that is stored under the same key as b.
func (l *List) Remove(b control.Block) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(subjectOf(&b), b.Expires)
}

func (l *List) remove(s subject, expires time.Time) {
	at := slices.IndexFunc(l.entries[s], func(e *Entry) bool { return e.Expires.Equal(expires) })
	if at < 0 {
		return
	}
	gone := l.entries[s][at]
	if l.entries[s] = slices.Delete(l.entries[s], at, at+1); len(l.entries[s]) == 0 {
		delete(l.entries, s)
	}
	if isPattern(s.kind) {
		l.patterns = slices.DeleteFunc(l.patterns, func(p pattern) bool { return p.entry == gone })
	} else if bits := s.network.Bits(); s.kind == control.BlockAddress {
		if l.lengths[bits]--; l.lengths[bits] == 0 {
			delete(l.lengths, bits)
		}
	}
	l.size.Add(-1)
}

// Empty reports whether there is no entry, in force or not.
func (l *List) Empty() bool { return l.size.Load() == 0 }

// Match returns a block that keeps a client out, or nil. who need have no Grant.
func (l *List) Match(who *access.Client, now time.Time) *Entry {
	if l.Empty() {
		return nil
	}
	identity := ""
	if who.Grant != nil && who.Grant.Identity != who.Username {
		identity = who.Grant.Identity
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range [...]subject{
		{kind: control.BlockClientID, text: who.ID}, {kind: control.BlockUsername, text: who.Username}, {kind: control.BlockUsername, text: identity},
	} {
		if e := l.find(s, now); e != nil {
			return e
		}
	}
	for bits := range l.lengths {
		network, _ := who.Remote.Addr().Unmap().Prefix(bits) // or none, which nobody has blocked
		if e := l.find(subject{kind: control.BlockAddress, network: network}, now); e != nil {
			return e
		}
	}
	for _, p := range l.patterns {
		if p.matches(who.ID, who.Username, identity) && InForce(&p.entry.Block, now) {
			return p.entry
		}
	}
	return nil
}

func (p pattern) matches(clientID, username, identity string) bool {
	if p.entry.Kind == control.BlockClientIDPattern {
		return p.glob.Matches(clientID)
	}
	return username != "" && p.glob.Matches(username) || identity != "" && p.glob.Matches(identity)
}

func (l *List) find(s subject, now time.Time) *Entry {
	for _, e := range l.entries[s] {
		if InForce(&e.Block, now) {
			return e
		}
	}
	return nil
}

// Find returns an entry in force with b's kind and value, or nil.
func (l *List) Find(b control.Block, now time.Time) *Entry {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.find(subjectOf(&b), now)
}

// Removals returns the changes that delete the entries with b's kind and value.
func (l *List) Removals(b control.Block) (changes []storage.Change) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, e := range l.entries[subjectOf(&b)] {
		changes = append(changes, removal(e))
	}
	return changes
}

// Expired returns the changes that delete the entries whose time is over.
func (l *List) Expired(now time.Time) (changes []storage.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.firstExpiry.IsZero() || now.Before(l.firstExpiry) {
		return nil
	}
	l.firstExpiry = time.Time{}
	for _, entries := range l.entries {
		for _, e := range entries {
			if l.noteExpiry(e); !InForce(&e.Block, now) {
				changes = append(changes, removal(e))
			}
		}
	}
	return changes
}

// Room returns a control.Refusal if b would be one too many.
func (l *List) Room(b control.Block) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	switch {
	case l.entries[subjectOf(&b)] != nil:
	case len(l.entries) >= mostBlocks:
		return control.Refusal(fmt.Sprintf("there may be %d blocks; remove some, or use a range or a pattern", mostBlocks))
	case isPattern(b.Kind) && len(l.patterns) >= mostPatterns:
		return control.Refusal(fmt.Sprintf("there may be %d patterns; remove some", mostPatterns))
	}
	return nil
}

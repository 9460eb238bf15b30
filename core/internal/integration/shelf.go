package integration

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

type letterID [dispatch.ItemIDSize]byte

// letterKey ends the keys of a dead letter and of its mark for a retry. It follows
// from the item, so one that is rejected again after a crash is kept once.
type letterKey struct {
	// time is when it was published, in Unix milliseconds.
	time int64
	id   letterID
}

const letterKeySize = 8 + dispatch.ItemIDSize

func (k letterKey) bytes() []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(k.time)), k.id[:]...)
}

func parseLetterKey(data []byte) letterKey {
	return letterKey{int64(binary.BigEndian.Uint64(data)), letterID(data[8:])}
}

func (k letterKey) compare(other letterKey) int {
	return cmp.Or(cmp.Compare(k.time, other.time), bytes.Compare(k.id[:], other.id[:]))
}

// change sets the letter or its mark, by prefix, or deletes it if value is nil.
func (k letterKey) change(prefix, sink string, value []byte) storage.Change {
	return storage.Change{Space: storage.Settings, Key: prefix + sink + "\x00" + string(k.bytes()), Value: value}
}

func removalOf(sink string, keys []letterKey) (changes []storage.Change) {
	for _, k := range keys {
		changes = append(changes, k.change(retryPrefix, sink, nil), k.change(deadPrefix, sink, nil))
	}
	return changes
}

// letter is a stored dead letter.
type letter struct {
	rejected int64
	reason   string
	entry    storage.Entry
}

func (l letter) encode() []byte {
	data := pack.Bytes(pack.Bytes(pack.Number([]byte{recordVersion}, l.rejected), l.reason), l.entry.Tag)
	return append(data, l.entry.Body...)
}

// parseLetter returns a letter whose body is part of data.
func parseLetter(data []byte) (letter, error) {
	r := pack.ReadVersion(data, recordVersion)
	l := letter{rejected: int64(r.Number()), reason: r.Text(), entry: storage.Entry{Tag: r.Text(), Body: r.Rest()}}
	return l, r.Err()
}

// deadLetters is an index of those in the Table.
type deadLetters struct {
	// burying is held from a look at the room until the write is in the index.
	burying flow.Lock

	mu      sync.Mutex
	shelves map[string]*shelf
}

// shelf is one sink's.
type shelf struct {
	letters map[letterID]shelved
	bytes   int64
	// marked are to be tried again. onMark, if set, is nudged when that changes.
	marked map[letterKey]struct{}
	onMark flow.Signal
}

type shelved struct {
	time, rejected int64
	size           int
}

func (d *deadLetters) init() { d.burying, d.shelves = flow.NewLock(), map[string]*shelf{} }

// with lends a sink's shelf to use.
func (d *deadLetters) with(sink string, use func(*shelf)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.shelves[sink]
	if s == nil {
		s = &shelf{letters: map[letterID]shelved{}, marked: map[letterKey]struct{}{}}
		d.shelves[strings.Clone(sink)] = s
	}
	use(s)
}

// apply takes any change to the Table's Settings. A letter that cannot be read is
// in the index all the same, so that it is counted, and can be deleted.
func (d *deadLetters) apply(change storage.Change) (err error) {
	isMark := strings.HasPrefix(change.Key, retryPrefix)
	if !isMark && !strings.HasPrefix(change.Key, deadPrefix) {
		return nil
	}
	_, rest, _ := strings.Cut(change.Key, "/")
	cut := len(rest) - letterKeySize
	if cut < 1 {
		return fmt.Errorf("%w: its key is too short", storage.ErrCorrupt)
	}
	key := parseLetterKey([]byte(rest[cut:]))
	d.with(rest[:cut-1], func(s *shelf) {
		if isMark {
			s.mark(key, len(change.Value) > 0)
			return
		}
		s.bytes += int64(len(change.Value) - s.letters[key.id].size)
		if delete(s.letters, key.id); len(change.Value) > 0 {
			var l letter
			l, err = parseLetter(change.Value)
			s.letters[key.id] = shelved{key.time, l.rejected, len(change.Value)}
		}
	})
	return err
}

func (s *shelf) mark(key letterKey, set bool) {
	if s.marked[key] = struct{}{}; !set {
		delete(s.marked, key)
	}
	s.onMark.Nudge()
}

func (s *shelf) isMarked(key letterKey) bool {
	_, marked := s.marked[key]
	return marked
}

// selectKeys returns those of the letters that are wanted, oldest first.
func (d *deadLetters) selectKeys(sink string, wanted func(letterID, shelved) bool) (keys []letterKey) {
	d.with(sink, func(s *shelf) {
		for id, l := range s.letters {
			if wanted(id, l) {
				keys = append(keys, letterKey{l.time, id})
			}
		}
	})
	slices.SortFunc(keys, letterKey.compare)
	return keys
}

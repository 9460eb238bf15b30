// Package refusals remembers, in bounded memory, whom one node has refused. Anyone
// who can reach a listener can add to it, so a flood costs its own address first.
package refusals

import (
	"container/heap"
	"container/list"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	mostEntries = 10_000
	// An entry lasts for lifetime after its last refusal.
	lifetime      = 24 * time.Hour
	expireEvery   = time.Minute
	longestName   = 256
	longestDetail = 1024
)

// Key is what the refusals in one Entry have in common.
type Key struct {
	// Action is "connect", "publish" or "subscribe".
	Action                       string
	ClientID, Username, Listener string
	Address                      netip.Addr
	Cause                        control.Cause
}

// Entry counts refusals. Its Topic and Detail are those of the last.
type Entry struct {
	Key
	Topic, Detail string
	Count         int64
	First, Last   time.Time
}

// Log is safe for concurrent use, and its zero value is empty.
type Log struct {
	mu      sync.Mutex
	entries map[Key]*list.Element
	sources map[netip.Prefix]*source
	victims victims
	expired time.Time
}

func actionOf(e *control.Event) string {
	switch {
	case !e.Remote.IsValid():
	case e.Kind == control.Denied:
		return "subscribe"
	case e.Kind == control.Dropped && (e.Cause == control.NotAuthorized || e.Cause == control.AuthUnavailable):
		return "publish" // a message that was on its way to a client has no Remote
	case e.Reauthentication, e.Kind == control.Refused && e.Cause != control.ShuttingDown && e.Cause != control.Draining && e.Cause != control.TakenOver:
		return "connect"
	}
	return ""
}

// Record takes any event, and keeps it if it is a refusal.
func (l *Log) Record(e control.Event) {
	action := actionOf(&e)
	if action == "" {
		return
	}
	key := Key{action, clip(e.ClientID, longestName), clip(e.Username, longestName), e.Listener, e.Remote.Addr(), e.Cause}
	topic, detail := clip(e.Topic, longestName), clip(e.Detail, longestDetail)
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Time.Sub(l.expired) >= expireEvery {
		l.expire(e.Time)
	}
	element := l.entries[key]
	if element == nil {
		element = l.add(&Entry{Key: key, First: e.Time})
	}
	entry, from := element.Value.(*Entry), l.sources[networkOf(key.Address)]
	entry.Topic, entry.Detail, entry.Last = topic, detail, e.Time
	entry.Count += int64(max(1, e.Count))
	from.entries.MoveToBack(element)
	heap.Fix(&l.victims, from.place)
}

// clip keeps no hold on the rest of a long text.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:most], ""))
}

func (l *Log) add(entry *Entry) *list.Element {
	if l.entries == nil {
		l.entries, l.sources = map[Key]*list.Element{}, map[netip.Prefix]*source{}
	}
	if len(l.entries) >= mostEntries {
		l.remove(l.victims[0].oldest().Key)
	}
	network := networkOf(entry.Address)
	from, known := l.sources[network]
	if !known {
		from = &source{}
		l.sources[network] = from
	}
	l.entries[entry.Key] = from.entries.PushBack(entry)
	if !known {
		heap.Push(&l.victims, from)
	}
	return l.entries[entry.Key]
}

func (l *Log) remove(key Key) {
	network := networkOf(key.Address)
	from := l.sources[network]
	if from.entries.Len() == 1 {
		heap.Remove(&l.victims, from.place)
		delete(l.sources, network)
	} else {
		from.entries.Remove(l.entries[key])
		heap.Fix(&l.victims, from.place)
	}
	delete(l.entries, key)
}

func (l *Log) expire(now time.Time) {
	l.expired = now
	for key, element := range l.entries {
		if now.Sub(element.Value.(*Entry).Last) >= lifetime {
			l.remove(key)
		}
	}
}

// Entries returns copies of those that have not expired, in no order.
func (l *Log) Entries(now time.Time) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := make([]Entry, 0, len(l.entries))
	for _, element := range l.entries {
		if entry := element.Value.(*Entry); now.Sub(entry.Last) < lifetime {
			entries = append(entries, *entry)
		}
	}
	return entries
}

// Forget removes an entry, if it is there.
func (l *Log) Forget(key Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries[key] != nil {
		l.remove(key)
	}
}

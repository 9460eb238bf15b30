package storagetest

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// bodySize is the size of every numbered entry.
const bodySize = 100

var epochStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// mailbox drives one mailbox whose entries are known by their numbers.
type mailbox struct {
	*fixture
	name     storage.Mailbox
	capacity storage.Capacity
	now      time.Time
}

func (f *fixture) mailbox(kind storage.Kind) *mailbox {
	m := &mailbox{fixture: f, name: storage.Mailbox{Kind: kind}, now: epochStart}
	_, _ = rand.Read(m.name.ID[:]) // never fails
	return m
}

func numbered(number int) storage.Entry {
	return storage.Entry{Position: uint64(number) * 10, Tag: strconv.Itoa(number), Body: pattern(number, bodySize)}
}

func held(number int) storage.Entry {
	entry := numbered(number)
	entry.Seq = storage.FirstHeld + uint64(number)
	return entry
}

func (m *mailbox) addition(numbers ...int) storage.Addition {
	addition := storage.Addition{Mailbox: m.name, Capacity: m.capacity}
	for _, number := range numbers {
		addition.Entries = append(addition.Entries, numbered(number))
	}
	return addition
}

func (m *mailbox) addFrom(partition int, numbers ...int) storage.Addition {
	m.Helper()
	additions := []storage.Addition{m.addition(numbers...)}
	m.must(m.Store.Append(m.ctx, partition, m.now, additions))
	return additions[0]
}

func (m *mailbox) add(numbers ...int) storage.Addition {
	m.Helper()
	return m.addFrom(0, numbers...)
}

// save reports whether it was fenced.
func (m *mailbox) save(progress storage.Progress, durable bool) bool {
	m.Helper()
	progress.Mailbox = m.name
	all := []storage.Progress{progress}
	m.must(m.Store.Save(m.ctx, all, durable))
	return all[0].Fenced
}

func (m *mailbox) load(epoch uint64) storage.Contents {
	m.Helper()
	contents, err := m.Store.Load(m.ctx, m.name, epoch)
	m.must(err)
	return contents
}

// entries reads from a Seq to the end, checking the Seqs on the way.
func (m *mailbox) entries(from uint64, maxEntries, maxBytes int) (all []storage.Entry) {
	m.Helper()
	for {
		entries, next, err := m.Store.Read(m.ctx, m.name, from, maxEntries, maxBytes)
		m.must(err)
		if len(entries) == 0 {
			return all
		}
		size := 0
		for i, entry := range entries {
			if entry.Seq < max(from, 1) || entry.Seq >= min(next, storage.FirstHeld) || i >= maxEntries || size >= maxBytes {
				m.Fatalf("Read gave Seq %d after %d entries and %d bytes; want %d up to %d", entry.Seq, i, size, from, next)
			}
			from, size = entry.Seq+1, size+len(entry.Body)
		}
		all, from = append(all, entries...), next
	}
}

// want checks all that can be read, and returns the Seq of each number.
func (m *mailbox) want(numbers ...int) map[int]uint64 {
	m.Helper()
	entries := m.entries(0, 1000, 1<<20)
	m.wantNumbers("readable", entries, numbers)
	seqs := map[int]uint64{}
	for i, entry := range entries {
		seqs[numbers[i]] = entry.Seq
	}
	return seqs
}

func (m *mailbox) wantKept(numbers ...int) {
	m.Helper()
	m.wantNumbers("in flight", m.load(0).Kept, numbers)
}

func (m *mailbox) wantNumbers(what string, entries []storage.Entry, want []int) {
	m.Helper()
	var got []int
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Tag)
		if err != nil || !bytes.Equal(entry.Body, numbered(number).Body) {
			m.Fatalf("the entry with Seq %d and tag %q has changed", entry.Seq, entry.Tag)
		}
		got = append(got, number)
	}
	if !slices.Equal(got, want) {
		m.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (m *mailbox) usage() (usage storage.Usage, listed bool) {
	m.Helper()
	measured, err := m.Store.Measure(m.ctx, m.name)
	m.must(err)
	defer func() {
		m.Helper()
		if measured.Waiting != usage.Waiting || measured.WaitingBytes != usage.WaitingBytes || measured.DeliveredBytes != usage.DeliveredBytes {
			m.Errorf("Measure gives %+v, and List %+v", measured, usage)
		}
	}()
	usages, err := m.Store.List(m.ctx)
	m.must(err)
	if i := slices.IndexFunc(usages, func(u storage.Usage) bool { return u.Mailbox == m.name }); i >= 0 {
		return usages[i], true
	}
	return usage, false
}

func (m *mailbox) wantUsage(waiting, delivered int, oldest time.Time) {
	m.Helper()
	got, listed := m.usage()
	if !listed || got.Waiting != waiting || got.WaitingBytes != int64(waiting*bodySize) || got.DeliveredBytes != int64(delivered*bodySize) ||
		got.Oldest.Before(oldest) || got.Oldest.After(oldest.Add(storage.AgeSlack)) {
		m.Fatalf("got %+v, want %d waiting and %d delivered since %v", got, waiting, delivered, oldest)
	}
}

func (m *mailbox) wantShed(what storage.Shedding, want int) {
	m.Helper()
	if dropped, err := m.Store.Shed(m.ctx, m.name, what); err != nil || dropped != want {
		m.Fatalf("Shed(%+v) = %d, %v; want %d", what, dropped, err, want)
	}
}

func (m *mailbox) wantDropped(addition storage.Addition, want int) {
	m.Helper()
	if addition.Dropped != want {
		m.Fatalf("%d entries were dropped, want %d", addition.Dropped, want)
	}
}

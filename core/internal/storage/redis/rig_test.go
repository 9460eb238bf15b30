package redis

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// testPatience outlasts the stalls of a busy machine.
const testPatience = 25 * time.Second

// hasty is for a Store of which some calls are meant to time out, and others not.
func hasty(o Options) Options {
	o.patience = 7 * time.Second
	return o
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at returns the options for a Store of its own on some servers.
func at(addresses ...string) Options { return Options{Addresses: addresses, Prefix: rand.Text()} }

func open(t testing.TB, o Options) *Store {
	t.Helper()
	o.patience = cmp.Or(o.patience, testPatience)
	s, err := Open(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func newMailbox() (m storage.Mailbox) {
	_, _ = rand.Read(m.ID[:])
	return m
}

func newEntries(position, count, size int) []storage.Entry {
	entries := make([]storage.Entry, count)
	for i := range entries {
		entries[i] = storage.Entry{Position: uint64(position + i), Tag: "\x01", Body: make([]byte, size)}
	}
	return entries
}

func tryAdd(t testing.TB, s *Store, m storage.Mailbox, entries []storage.Entry) (storage.Addition, error) {
	additions := []storage.Addition{{Mailbox: m, Entries: entries}}
	err := s.Append(t.Context(), 0, time.Now(), additions)
	return additions[0], err
}

func add(t testing.TB, s *Store, m storage.Mailbox, entries []storage.Entry) storage.Addition {
	t.Helper()
	added, err := tryAdd(t, s, m, entries)
	check(t, err)
	return added
}

// addSoon retries, as the engine does.
func addSoon(t testing.TB, s *Store, m storage.Mailbox, entries []storage.Entry) storage.Addition {
	t.Helper()
	for poll, start := time.Tick(20*time.Millisecond), time.Now(); ; <-poll {
		added, err := tryAdd(t, s, m, entries)
		if err == nil {
			return added
		}
		if wantError(t, err, "Redis"); time.Since(start) > weir.Patience {
			t.Fatal(err)
		}
	}
}

func save(t testing.TB, s *Store, progress storage.Progress) {
	t.Helper()
	check(t, s.Save(t.Context(), []storage.Progress{progress}, false))
}

func wantEntries(t testing.TB, s *Store, m storage.Mailbox, from uint64, want int) []storage.Entry {
	t.Helper()
	entries, _, err := s.Read(t.Context(), m, from, 1<<20, 1<<30)
	if err != nil || len(entries) != want {
		t.Fatalf("read %d entries, %v; want %d", len(entries), err, want)
	}
	return entries
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// journal gathers what a Store logs.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func watch(o *Options) *journal {
	j := &journal{}
	o.Logger = slog.New(slog.NewTextHandler(j, nil))
	return j
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) want(t testing.TB, text string, times int) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if got := strings.Count(j.text.String(), text); got != times {
		t.Fatalf("the log has %q %d times, want %d:\n%s", text, got, times, &j.text)
	}
}

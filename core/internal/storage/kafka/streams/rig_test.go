package streams

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
)

// fakeTopics trims at once, counts what is fetched, and lags on demand. Package
// kafka runs the contract on real topics.
type fakeTopics struct {
	mu      sync.Mutex
	records map[string][][]byte
	start   uint64
	fetched int
	// lag is how many fetches are yet to find nothing.
	lag int
}

func (f *fakeTopics) Append(_ context.Context, name string, records [][]byte) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.records[name] = append(f.records[name], records...)
	return uint64(len(f.records[name])), nil
}

func (f *fakeTopics) Fetch(_ context.Context, name string, from uint64, maxBytes int) (Fetched, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lag > 0 {
		f.lag--
		return Fetched{Next: from}, nil
	}
	if from < f.start {
		return Fetched{}, &storage.LostError{From: from, Next: f.start}
	}
	got := Fetched{Next: from, End: uint64(len(f.records[name]))}
	for ; got.Next < got.End && maxBytes > 0; got.Next++ {
		data := f.records[name][got.Next]
		got.Records = append(got.Records, storage.Record{Offset: got.Next, Data: data})
		maxBytes, f.fetched = maxBytes-len(data), f.fetched+len(data)
	}
	return got, nil
}

func (f *fakeTopics) End(ctx context.Context, name string) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return uint64(len(f.records[name])), ctx.Err()
}

func (f *fakeTopics) Trim(_ context.Context, _ string, before uint64) error {
	f.start = before
	return nil
}

func (f *fakeTopics) Remove(_ context.Context, name string) error {
	delete(f.records, name)
	return nil
}

func (f *fakeTopics) Names(context.Context) ([]string, error) {
	return slices.Collect(maps.Keys(f.records)), nil
}

// rig is a Store with one stream.
type rig struct {
	*testing.T
	*Store
	topics   *fakeTopics
	mailbox  storage.Mailbox
	position uint64
	journal  strings.Builder
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, topics: &fakeTopics{records: map[string][][]byte{}}, mailbox: storage.Mailbox{ID: storage.MailboxID{1}, Kind: storage.Stream}}
	local, err := embedded.Open(embedded.Options{Dir: t.TempDir()})
	r.must(err)
	t.Cleanup(func() { r.must(local.Close()) })
	r.Store = New(r.topics, local.Seams().Store, slog.New(slog.NewTextHandler(&r.journal, nil)))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) add(records, entries, size int) {
	r.Helper()
	body := make([]byte, size)
	for range records {
		addition := storage.Addition{Mailbox: r.mailbox}
		for range entries {
			r.position++
			addition.Entries = append(addition.Entries, storage.Entry{Position: r.position, Body: body})
		}
		r.must(r.Append(r.Context(), 0, time.Now(), []storage.Addition{addition}))
	}
}

func (r *rig) read(from uint64, most int) ([]storage.Entry, uint64) {
	r.Helper()
	entries, next, err := r.Read(r.Context(), r.mailbox, from, most, 512<<10)
	r.must(err)
	return entries, next
}

func (r *rig) save(next uint64, keep ...uint64) {
	r.Helper()
	r.must(r.Save(r.Context(), []storage.Progress{{Mailbox: r.mailbox, Next: next, Keep: keep}}, false))
}

func (r *rig) wantPositions(from uint64, want ...uint64) {
	r.Helper()
	entries, _ := r.read(from, 100)
	if !slices.EqualFunc(entries, want, func(e storage.Entry, position uint64) bool { return e.Position == position }) {
		r.Fatalf("read %v, want the Positions %v", entries, want)
	}
}

func (r *rig) wantErrors(count int) {
	r.Helper()
	if strings.Count(r.journal.String(), "level=ERROR") != count {
		r.Fatalf("want %d errors in the log:\n%s", count, &r.journal)
	}
}

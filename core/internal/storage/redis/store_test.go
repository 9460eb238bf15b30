package redis

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

// wantNothingLeft checks that Redis has only what Open leaves: each bucket's totals, and their count.
func wantNothingLeft(t *testing.T, server *rig.Server, s *Store) {
	t.Helper()
	const countFields = `local n = 0 for _, key in ipairs(redis.call('KEYS', '*')) do n = n + redis.call('HLEN', key) end return n`
	size, err := s.Size(t.Context())
	if keys, fields := server.Do("DBSIZE"), server.Do("EVAL", countFields, "0"); keys != int64(DefaultBuckets) || fields != int64(DefaultBuckets+1) || size != 0 || err != nil {
		t.Fatalf("%v keys with %v fields are left, and Size is %d, %v", keys, fields, size, err)
	}
}

func TestSharedBodiesAreStoredOncePerBucketUntilTheLastUserGoes(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s := open(t, at(server.Addr))
	const large, small = 256 << 10, 300
	messages := slices.Concat(newEntries(1, 64, small), newEntries(65, 1, large))
	messages[64].Body[large-1] = 7
	additions := make([]storage.Addition, 500)
	for i := range additions {
		additions[i] = storage.Addition{Mailbox: newMailbox(), Entries: slices.Clone(messages)}
		additions[i].Entries[64].Tag = string(rune(i))
	}
	check(t, s.Append(t.Context(), 0, time.Now(), additions))
	if size, err := s.Size(t.Context()); err != nil || size > DefaultBuckets*(large+64*small)+500*1000 {
		t.Fatalf("Size is %d, %v", size, err)
	}

	progress := make([]storage.Progress, len(additions)-1)
	for i, a := range additions[1:] {
		progress[i] = storage.Progress{Mailbox: a.Mailbox, Next: a.End - uint64(i%3), State: []byte("state")}
		if i%2 == 0 {
			progress[i].Keep = []uint64{a.Entries[3].Seq, storage.FirstHeld}
			progress[i].Hold = []storage.Entry{{Seq: storage.FirstHeld, Body: []byte("held")}}
		}
	}
	check(t, s.Save(t.Context(), progress, false))
	for _, a := range additions[1:] {
		check(t, s.Delete(t.Context(), a.Mailbox))
	}
	if last := wantEntries(t, s, additions[0].Mailbox, 0, 65)[64]; last.Tag != "\x00" || !bytes.Equal(last.Body, messages[64].Body) {
		t.Fatal("the shared entry has changed")
	}
	check(t, s.Delete(t.Context(), additions[0].Mailbox))
	wantNothingLeft(t, server, s)
}

func TestHugeMailboxesGoInSeveralScripts(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s := open(t, at(server.Addr))
	const runs = 4500
	for name, remove := range map[string]func(m storage.Mailbox, end uint64){
		"Shed": func(m storage.Mailbox, _ uint64) {
			if dropped, err := s.Shed(t.Context(), m, storage.Shedding{WaitingBytes: math.MaxInt64}); dropped != runs-1 || err != nil {
				t.Fatalf("Shed dropped %d, %v", dropped, err)
			}
		},
		"Capacity": func(m storage.Mailbox, _ uint64) {
			additions := []storage.Addition{{Mailbox: m, Capacity: storage.Capacity{Entries: 1}, Entries: newEntries(runs+1, 1, 1)}}
			if err := s.Append(t.Context(), 0, time.Now(), additions); additions[0].Dropped != runs-1 || err != nil {
				t.Fatalf("Append dropped %d, %v", additions[0].Dropped, err)
			}
		},
		"Save":   func(m storage.Mailbox, end uint64) { save(t, s, storage.Progress{Mailbox: m, Next: end}) },
		"Delete": func(m storage.Mailbox, _ uint64) { check(t, s.Delete(t.Context(), m)) },
	} {
		m, entries := newMailbox(), slices.Repeat(newEntries(1, 1, aloneBytes), runs)
		for i := range entries {
			entries[i].Position += uint64(i)
		}
		end := add(t, s, m, entries).End
		save(t, s, storage.Progress{Mailbox: m, Next: entries[1].Seq, Keep: []uint64{entries[0].Seq}})
		wantEntries(t, s, m, entries[runs-700].Seq, 700)

		bucket := &s.buckets[s.bucketOf(m.ID)]
		before := bucket.writes.Load()
		remove(m, end)
		if scripts, fields := bucket.writes.Load()-before, server.Do("HLEN", bucket.data).(int64); scripts < 3 || fields > 5 {
			t.Fatalf("%s took %d scripts and left %d fields", name, scripts, fields)
		}
		check(t, s.Delete(t.Context(), m))
		wantNothingLeft(t, server, s)
	}
}

func TestASaveThatArrivesLateChangesNothing(t *testing.T) {
	t.Parallel()
	s := open(t, at(rig.Start(t).Addr))
	m := newMailbox()
	added := add(t, s, m, newEntries(1, 1, 10))
	s.turns.Store(10)
	save(t, s, storage.Progress{Mailbox: m, Next: added.End, Keep: []uint64{added.End - 1}, State: []byte("later")})
	s.turns.Store(5)
	save(t, s, storage.Progress{Mailbox: m, State: []byte("earlier")})
	if got, err := s.Load(t.Context(), m, 0); err != nil || string(got.State) != "later" || len(got.Kept) != 1 {
		t.Fatalf("loaded %+v, %v", got, err)
	}
}

func TestOneAppendMayNameAMailboxTwice(t *testing.T) {
	t.Parallel()
	s := open(t, at(rig.Start(t).Addr))
	m := newMailbox()
	add(t, s, m, newEntries(1, 1, 10))
	check(t, s.Append(t.Context(), 0, time.Now(), []storage.Addition{
		{Mailbox: m, Entries: newEntries(1, 2, 10)}, {Mailbox: m, Entries: newEntries(3, 1, 10)},
	}))
	wantEntries(t, s, m, 0, 3)
}

func TestDamageIsReportedAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s := open(t, at(server.Addr))
	for _, size := range []int{10, aloneBytes} {
		m := newMailbox()
		added := add(t, s, m, newEntries(1, 2, size))
		save(t, s, storage.Progress{Mailbox: m, Next: added.End - 1, Keep: []uint64{added.End - 2}})
		data := s.buckets[s.bucketOf(m.ID)].data
		for _, field := range server.Do("HKEYS", data).([]any) {
			if field := field.(string); field == runField(m.ID, 0) && size < aloneBytes || len(field) == 1+blobIDSize && field[0] == 'b' {
				server.Do("HDEL", data, field)
			}
		}
		_, loadErr := s.Load(t.Context(), m, 0)
		if _, _, err := s.Read(t.Context(), m, 0, 10, 1000); !errors.Is(err, storage.ErrCorrupt) || !errors.Is(loadErr, storage.ErrCorrupt) {
			t.Fatalf("Read gave %v, and Load %v", err, loadErr)
		}
		check(t, s.Delete(t.Context(), m))
	}
}

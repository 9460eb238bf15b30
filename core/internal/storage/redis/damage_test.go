package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/storage"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

// specimen is a mailbox with every kind of record, alone in a Redis that a script may block.
type specimen struct {
	*Store
	mailbox storage.Mailbox
	end     uint64
	// records are by key and field.
	records map[[2]string]string
}

func newSpecimen(t *testing.T, address string, kind storage.Kind, inFlight bool) specimen {
	o := at(address)
	o.Buckets, o.Logger = 1, slog.New(slog.DiscardHandler)
	s := specimen{Store: open(t, o), mailbox: storage.Mailbox{ID: storage.MailboxID{1}, Kind: kind}, records: map[[2]string]string{}}
	var ends []uint64
	for i, size := range []int{10, 10, inlineBytes, 10} {
		ends = append(ends, add(t, s.Store, s.mailbox, newEntries(1+3*i, 3, size)).End)
	}
	progress := storage.Progress{Mailbox: s.mailbox, Next: ends[1] - 1, State: []byte("state")}
	if s.end = ends[3]; inFlight {
		progress.Keep, progress.Hold = []uint64{ends[0] - 2, storage.FirstHeld}, []storage.Entry{{Seq: storage.FirstHeld, Tag: "held"}}
	}
	save(t, s.Store, progress)
	for _, key := range []string{s.buckets[0].boxes, s.buckets[0].data} {
		hash, err := s.client.Do(t.Context(), s.client.B().Hgetall().Key(key).Build()).AsStrMap()
		check(t, err)
		for field, value := range hash {
			s.records[[2]string{key, field}] = value
		}
	}
	return s
}

func (s specimen) header() [2]string { return [2]string{s.buckets[0].boxes, string(s.mailbox.ID[:])} }

// damage puts everything back as it was, but for one record.
func (s specimen) damage(t *testing.T, place [2]string, value []byte) {
	b := s.client.B()
	commands := []rueidis.Completed{b.Del().Key(s.buckets[0].boxes, s.buckets[0].data).Build()}
	for other, sound := range s.records {
		if other == place {
			sound = string(value)
		}
		commands = append(commands, b.Hset().Key(other[0]).FieldValue().FieldValue(other[1], sound).Build())
	}
	for _, answer := range s.client.DoMulti(t.Context(), commands...) {
		check(t, answer.Error())
	}
}

// calls are all that look into a mailbox, but for Delete.
func (s specimen) calls() []func(context.Context) error {
	m := s.mailbox
	appending := func(capacity storage.Capacity) func(context.Context) error {
		return func(ctx context.Context) error {
			return s.Append(ctx, 0, time.Now(), []storage.Addition{{Mailbox: m, Capacity: capacity, Entries: newEntries(20, 2, 10)}})
		}
	}
	saving := func(keep ...uint64) func(context.Context) error {
		return func(ctx context.Context) error {
			return s.Save(ctx, []storage.Progress{{Mailbox: m, Next: s.end, Keep: keep}}, true)
		}
	}
	shedding := func(what storage.Shedding) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := s.Shed(ctx, m, what)
			return err
		}
	}
	return []func(context.Context) error{
		s.readInOrder, saving(), saving(s.end - 1), appending(storage.Capacity{Entries: 4}), appending(storage.Capacity{Bytes: 100}),
		shedding(storage.Shedding{DeliveredBytes: math.MaxInt64}), shedding(storage.Shedding{Before: time.UnixMilli(1), WaitingBytes: 100}),
		func(ctx context.Context) error {
			_, listErr := s.List(ctx)
			_, loadErr := s.Load(ctx, m, 1)
			return cmp.Or(listErr, loadErr)
		},
	}
}

func (s specimen) readInOrder(ctx context.Context) error {
	entries, next, err := s.Read(ctx, s.mailbox, 0, 100, 1<<20)
	for i, entry := range entries {
		if entry.Seq >= next || i > 0 && entry.Seq <= entries[i-1].Seq {
			return fmt.Errorf("entry %d has the Seq %d, and the next is %d", i, entry.Seq, next)
		}
	}
	return err
}

// survive requires a call to end, with no other error than damage, and the mailbox to go when it is deleted.
func (s specimen) survive(t *testing.T, place [2]string, value []byte, call int) {
	t.Helper()
	s.damage(t, place, value)
	ctx, cancel := context.WithTimeout(t.Context(), testPatience)
	defer cancel()
	err := s.calls()[call](ctx)
	if errors.Is(err, storage.ErrCorrupt) {
		err = nil
	}
	if err = cmp.Or(err, ctx.Err(), s.Delete(ctx, s.mailbox)); err == nil {
		if usage, failed := s.Measure(ctx, s.mailbox); failed != nil || usage != (storage.Usage{}) {
			err = cmp.Or(failed, fmt.Errorf("deleting it leaves %+v", usage))
		}
	}
	if err != nil {
		t.Fatalf("call %d with %q changed from %x to %x: %v", call, place[1], s.records[place], value, err)
	}
}

func withNumber(record string, at int, number float64) []byte {
	changed := []byte(record)
	copy(changed[min(at, len(changed)):], binary.LittleEndian.AppendUint64(nil, math.Float64bits(number)))
	return changed
}

// Go's fuzzer cannot see into the scripts, so this damages their records at random.
func TestScriptsSurviveRandomDamage(t *testing.T) {
	t.Parallel()
	address, random := rig.Start(t, "appendonly no").Addr, rand.New(rand.NewPCG(1, 2))
	numbers := []float64{0, 1, 0.5, -1, 3000, 1e15, 1e300, -1e300, math.Inf(1), math.NaN()}
	for i := range 4 {
		s := newSpecimen(t, address, storage.Kind(i%2), i < 2)
		// The totals are the bucket's, and deleting a mailbox does not mend them.
		places := slices.DeleteFunc(slices.Collect(maps.Keys(s.records)), func(p [2]string) bool { return p[0] == s.buckets[0].boxes })
		slices.SortFunc(places, func(a, b [2]string) int { return cmp.Compare(a[1], b[1]) })
		for range 150 {
			place, numbersAt := s.header(), 1
			if random.IntN(2) == 0 {
				if place, numbersAt = places[random.IntN(len(places))], 0; place[1] == s.header()[1] {
					numbersAt = 4
				}
			}
			value := []byte(s.records[place])
			switch at := random.IntN(len(value)); random.IntN(6) {
			case 0:
				value = value[:at]
			case 1, 2:
				value[at] ^= 1 << random.IntN(8)
			default:
				value = withNumber(string(value), numbersAt+at&^7, numbers[random.IntN(len(numbers))])
			}
			s.survive(t, place, value, random.IntN(len(s.calls())))
		}
	}
}

func TestNoDamagedMailboxBlocksRedisOrOutlivesItsDeletion(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, rig.Start(t, "appendonly no").Addr, storage.Stream, true)
	const firstSeqAt, endRunAt, sweptAt = 33, 57, 129
	header, run := s.records[s.header()], [2]string{s.buckets[0].data, runField(s.mailbox.ID, 2)}
	for name, c := range map[string]struct {
		place [2]string
		value []byte
	}{
		"a short header":             {s.header(), []byte(header[:100])},
		"runs without end":           {s.header(), withNumber(header, endRunAt, 1e15)},
		"runs that cannot be walked": {s.header(), withNumber(header, sweptAt, -1e300)},
		"a start beyond its end":     {s.header(), withNumber(header, firstSeqAt, 1e300)},
		"a short run":                {run, []byte(s.records[run][:20])},
		"a run out of order":         {run, withNumber(s.records[run], 0, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			for call := range s.calls() {
				s.survive(t, c.place, c.value, call)
			}
		})
	}
}

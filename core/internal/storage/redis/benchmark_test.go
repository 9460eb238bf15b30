package redis

import (
	"strconv"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

// benchmarkDelivery has each of 1,000 mailboxes get some entries, a batch of
// mailboxes at a time, and save, a tenth of them with one in flight. It reports the CPU
// time of Redis.
func benchmarkDelivery(b *testing.B, batch, entries int, shared bool) {
	s := open(b, at(rig.Start(b).Addr))
	cpu := func() float64 {
		info, err := s.askInfo(b.Context(), s.client)
		check(b, err)
		user, _ := strconv.ParseFloat(info["used_cpu_user"], 64)
		system, _ := strconv.ParseFloat(info["used_cpu_sys"], 64)
		return (user + system) * 1e6
	}
	mailboxes := make([]storage.Mailbox, 1000)
	for i := range mailboxes {
		mailboxes[i] = newMailbox()
	}
	additions, progress, state := make([]storage.Addition, batch), make([]storage.Progress, batch), make([]byte, 16)
	start, round := cpu(), 0
	for ; b.Loop(); round++ {
		messages := newEntries(round*entries+1, entries, 120)
		for i := range additions {
			if !shared {
				messages = newEntries(round*entries+1, entries, 120)
			}
			additions[i] = storage.Addition{
				Mailbox: mailboxes[(round*batch+i)%len(mailboxes)], Entries: append([]storage.Entry(nil), messages...),
				Capacity: storage.Capacity{Entries: 100_000, Bytes: 256 << 20},
			}
		}
		check(b, s.Append(b.Context(), 3, time.Now(), additions))
		for i, a := range additions {
			progress[i] = storage.Progress{Mailbox: a.Mailbox, Next: a.End, State: state}
			if i%10 == 0 {
				progress[i].Keep = []uint64{a.End - 1}
			}
		}
		check(b, s.Save(b.Context(), progress, false))
	}
	b.ReportMetric((cpu()-start)/float64(round*batch*entries), "redis-µs/entry")
}

func BenchmarkPairs(b *testing.B) {
	for _, batch := range []int{20, 100, 500} {
		b.Run(strconv.Itoa(batch), func(b *testing.B) { benchmarkDelivery(b, batch, 1, false) })
	}
}

func BenchmarkFanOut(b *testing.B) { benchmarkDelivery(b, 500, 64, true) }

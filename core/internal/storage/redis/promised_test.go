package redis

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/compat"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

func TestPromisedEncodings(t *testing.T) {
	o := at(rig.Shared(t))
	s, m := open(t, o), storage.Mailbox{ID: storage.MailboxID([]byte("a mailbox's name")), Kind: storage.Stream}
	s.saver = 3
	additions := []storage.Addition{{Mailbox: m, Entries: []storage.Entry{{Position: 4, Tag: "a", Body: []byte("first")}, {Position: 5, Tag: "b", Body: []byte("second")}}}}
	check(t, s.Append(t.Context(), 6, time.UnixMilli(7), additions))
	first := additions[0].End - 2
	additions = []storage.Addition{{Mailbox: m, Entries: []storage.Entry{{Position: 8, Tag: "c", Body: bytes.Repeat([]byte("b"), inlineBytes+1)}}}}
	check(t, s.Append(t.Context(), 6, time.UnixMilli(9), additions))
	save(t, s, storage.Progress{
		Mailbox: m, Epoch: 10, Next: first + 2, Keep: []uint64{first + 1, storage.FirstHeld}, State: []byte("state"),
		Hold: []storage.Entry{{Seq: storage.FirstHeld, Tag: "h", Body: []byte("held")}},
	})

	b, fields := &s.buckets[s.bucketOf(m.ID)], map[string]string{}
	// Seqs follow Redis's clock, and a blob's ID is random.
	var varying []string
	for seq, place := range map[uint64]int{first: 0, first + 1: 1, first + 2: 2, additions[0].End - 1: 2, additions[0].End: 3} {
		varying = append(varying, string(putNumber(nil, seq)), fmt.Sprintf("<seq %d>", place))
	}
	for _, key := range []string{b.boxes, b.data} {
		hash, err := s.client.Do(t.Context(), s.client.B().Hgetall().Key(key).Build()).AsStrMap()
		check(t, err)
		for field, value := range hash {
			if fields[strings.TrimPrefix(key, o.Prefix)+" "+field] = value; field[0] == 'u' {
				varying = append(varying, field[1:], "<blob>")
			}
		}
	}
	steady := strings.NewReplacer(varying...)
	for field, value := range fields {
		compat.Encoding(t, fmt.Sprintf("Redis field %+q", steady.Replace(field)), steady.Replace(value))
	}
	compat.Encoding(t, "Redis fields of a mailbox", fmt.Sprint(len(fields)))
}

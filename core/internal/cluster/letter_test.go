package cluster

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

func entry(position, seq uint64, tag string) storage.Entry {
	return storage.Entry{Position: position, Seq: seq, Tag: tag, Body: bytes.Repeat([]byte{byte(position)}, 100)}
}

func sampleLetter() *Letter {
	seat := group.Seat{Node: 1 << 60, Shard: 3, Number: 9}
	return &Letter{
		Call:      &Call{From: 1, Number: 2, Topic: "t", Deadline: time.UnixMilli(3), Body: []byte("b"), Failure: "f"},
		Partition: 2, Last: 15,
		Deliveries: []Delivery{
			{storage.MailboxID{1}, dispatch.Delivery{
				Transient: []storage.Entry{entry(12, 0, "\x00"), entry(13, 0, "\x00")},
				Stored:    dispatch.Added{Start: 5, End: 21, Entries: []storage.Entry{entry(10, 5, "\x01"), entry(11, 6, "\x01"), entry(14, 7, "\x02\x0b\x07"), entry(15, 20, "\x02\x0b\x07")}},
			}},
			{storage.MailboxID{2}, dispatch.Delivery{Transient: []storage.Entry{entry(10, 0, "\x00"), entry(12, 0, "\x00"), entry(15, 0, "\x00")}}},
			{storage.MailboxID{3}, dispatch.Delivery{Stored: dispatch.Added{Start: 8, End: 8, Shed: true}}},
		},
		Notes: []Note{
			{"$share/g/t", 4, group.Note{Seat: seat, Kind: group.Join, Loan: 7, Terms: &group.Terms{
				ClientID: "c", Session: storage.MailboxID{4}, Persistent: true, Epoch: 6, QoS: 2, Window: 256,
			}}},
			{"$share/g/t", 4, group.Note{Seat: seat, Kind: group.Settle, Loan: 8}},
		},
		Loans: []group.Loan{{Seat: seat, Number: 9, QoS: 1, Body: []byte("loan")}},
	}
}

func TestALetterArrivesAsItWasSent(t *testing.T) {
	sent := sampleLetter()
	data := sent.encode()
	if got, err := decodeLetter(data); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	for cut := range len(data) {
		if _, err := decodeLetter(data[:cut]); err == nil {
			t.Errorf("a letter cut at %d passes", cut)
		}
	}
}

func TestAMessageCrossesOnceHoweverManyGetIt(t *testing.T) {
	const sessions, messages = 500, 64
	var entries []storage.Entry
	for i := range uint64(messages) {
		entries = append(entries, entry(i+1, 0, "\x00"))
	}
	letter := &Letter{Last: messages}
	for range sessions {
		letter.Deliveries = append(letter.Deliveries, Delivery{Delivery: dispatch.Delivery{Transient: entries}})
	}
	if size, most := len(letter.encode()), messages*110+sessions*32; size > most {
		t.Errorf("%d bytes, want at most %d", size, most)
	}
}

func fragment(node, serial uint64, more bool, part []byte) []byte {
	return append(pack.Flag(pack.Number(pack.Number([]byte{recordVersion}, node), serial), more), part...)
}

func TestFragmentsAreJoinedAndRepeatsDropped(t *testing.T) {
	data := sampleLetter().encode()
	in := inbox{senders: map[uint64]*sender{}}
	for i, step := range []struct {
		fragment []byte
		complete bool
	}{
		{fragment(1, 1, true, data[:50]), false},
		{fragment(2, 1, false, data), true}, // another node's, in between
		{fragment(1, 1, true, data[:50]), false},
		{fragment(1, 2, false, data[50:]), true},
		{fragment(1, 2, false, data[50:]), false},
	} {
		letter, err := in.open(step.fragment)
		if err != nil || (letter != nil) != step.complete || step.complete && !reflect.DeepEqual(letter, sampleLetter()) {
			t.Errorf("step %d: %+v, %v", i, letter, err)
		}
	}
}

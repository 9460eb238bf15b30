package session

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzStoredSession(f *testing.F) {
	client := access.Client{Username: "u", Listener: "l", Remote: netip.MustParseAddrPort("192.0.2.1:1"), Grant: &access.Grant{Identity: "i"}}
	f.Add(sessionRecord{epoch: 1, expiry: 2, offlineSince: 3, client: client}.change("c").Value)
	order := func(r *rewind) []byte { return pack.Number(pack.Number([]byte{recordVersion}, r.id), r.to) }
	f.Add(order(&rewind{id: 1, to: 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.RoundTrip(t, data, parseRewind, order)
		parse := func(data []byte) (sessionRecord, error) {
			record, err := parseSession(data)
			record.client.Grant = &access.Grant{} // its own package fuzzes that
			return record, err
		}
		_, ok := fuzzing.RoundTrip(t, data, parse, func(r sessionRecord) []byte { return r.change("c").Value })
		if summary := Summarize(storage.Sessions, []byte("c"), data, &limits.Limits{}); summary.Unreadable == ok {
			t.Errorf("its summary is %+v", summary)
		}
	})
}

func FuzzStoredWill(f *testing.F) {
	change := (&will{clientID: "c", delay: 1, lostAt: 2, body: (&message.Message{Topic: []byte("t")}).Append(nil)}).record()
	f.Add([]byte(change.Key), change.Value)
	f.Fuzz(func(t *testing.T, key, data []byte) {
		fuzzing.RoundTrip(t, data, func(data []byte) (*will, error) { return parseWill(key, data) }, func(w *will) []byte { return w.record().Value })
	})
}

func resuming() *Conn {
	return &Conn{session: &Session{}, out: outbound{cursor: &stream.Cursor{}}}
}

func progressWith(flights ...flight) []byte {
	c, progress := resuming(), storage.Progress{}
	for _, f := range flights {
		c.out.window.flights.Push(f)
	}
	c.Describe(&progress)
	return progress.State
}

func FuzzProgress(f *testing.F) {
	f.Add(progressWith(flight{id: 1, seq: 5, awaits: codec.TypePubrec}, flight{id: 65535, awaits: codec.TypePubcomp}))
	f.Fuzz(func(t *testing.T, state []byte) {
		restore := func(state []byte) (flights []flight, err error) {
			c := resuming()
			err = c.restore(storage.Contents{State: state, Kept: []storage.Entry{{Seq: 5}}})
			for i := range c.out.window.flights.Len() {
				flights = append(flights, *c.out.window.flights.At(i))
			}
			return flights, err
		}
		fuzzing.RoundTrip(t, state, restore, func(flights []flight) []byte { return progressWith(flights...) })
	})
}

func TestAFlightThatNoClientCouldEndIsRefused(t *testing.T) {
	state := progressWith(flight{id: 1, seq: 5, awaits: codec.TypeConnect})
	if err := resuming().restore(storage.Contents{State: state}); !errors.Is(err, storage.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestTheShortestKeyOfAReceiptHasNoID(t *testing.T) {
	if id := receiptID([]byte{0}); id != 0 {
		t.Errorf("got %d", id)
	}
}

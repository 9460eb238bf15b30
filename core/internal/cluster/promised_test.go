package cluster

import (
	"context"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	seat := group.Seat{Node: 1, Shard: 2, Number: 3}
	letter := &Letter{
		Partition: 4, Last: 50,
		Deliveries: []Delivery{{ID: storage.MailboxID{5}, Delivery: dispatch.Delivery{
			Stored:    dispatch.Added{Start: 6, End: 7, Shed: true, Entries: []storage.Entry{{Seq: 6, Position: 48, Tag: "\x01", Body: []byte("stored")}}},
			Transient: []storage.Entry{{Position: 49, Tag: "\x00", Body: []byte("transient")}},
		}}},
		Notes: []Note{{Name: "$share/g/a", Term: 8, Note: group.Note{Seat: seat, Kind: group.Join, Loan: 9, Terms: &group.Terms{
			ClientID: "client", Session: storage.MailboxID{10}, Persistent: true, Epoch: 11, QoS: 2, Window: 12,
		}}}},
		Loans: []group.Loan{{Seat: seat, Number: 13, QoS: 1, Body: []byte("lent")}},
		Call:  &Call{From: 14, Number: 15, Topic: "topic", Deadline: time.UnixMilli(16), Body: []byte("question"), Failure: "failure"},
	}
	for _, kind := range []group.NoteKind{group.Settle, group.Pause, group.Leave, group.Unsubscribe} {
		letter.Notes = append(letter.Notes, Note{Note: group.Note{Kind: kind}})
	}
	compat.Growable(t, "letter", letter.encode(), func(data []byte) ([]byte, error) {
		read, err := decodeLetter(data)
		return read.encode(), err
	})

	post := NewPost(t.Context(), &Env{Self: 17, Go: func(func()) {}}, nil, nil)
	post.Send(255, &Letter{})
	compat.Encoding(t, "inbox's name", inboxName(255))
	compat.Encoding(t, "inbox's record", post.peers[255].fragments[0])

	claimed := (&claim{Claim: Claim{Name: LeadName(18), Identity: 19, Reserves: true}, madeAt: time.Unix(0, 20)}).record(21)
	compat.Encoding(t, "claim's key", claimed.Key)
	compat.Encoding(t, "claim", claimed.Value)
}

// firstWrite keeps a change and fails, which ends whatever made it.
type firstWrite struct {
	storage.Table
	storage.Change
}

func (w *firstWrite) Write(_ context.Context, changes []storage.Change) error {
	w.Change = changes[0]
	return context.Canceled
}

func TestPromisedEncodingsOfMembers(t *testing.T) {
	ctx, written := t.Context(), &firstWrite{}
	env := &Env{Seams: storage.Seams{Table: written}, Self: 22, Retry: func(_ context.Context, call func() error) error { return call() }}
	members := NewMembers(env, "node", time.Second, nil, func() {})
	members.reach = reach{cutOff: true, passes: 23}
	_ = members.beat(ctx)
	compat.Encoding(t, "heartbeat's key", written.Key)
	// A later build adds here the newest format that it reads.
	compat.Growable(t, "heartbeat", written.Value, func(data []byte) ([]byte, error) {
		err := members.apply(storage.Change{Key: written.Key, Value: data})
		members.name, members.reach = members.nodes[env.Self].name, members.nodes[env.Self].reach
		_ = members.beat(ctx)
		return written.Value, err
	})

	purger := NewPurger(env, members)
	_ = purger.purge(ctx, []string{"a", "b"}, nil)
	compat.Encoding(t, "purge's notice, with its key", written.Key+string(written.Value))
	if err := purger.apply(written.Change); err != nil {
		t.Fatal(err)
	}
	purger.answer(ctx)
	compat.Encoding(t, "purge's pledge, with its key", written.Key+string(written.Value))
}

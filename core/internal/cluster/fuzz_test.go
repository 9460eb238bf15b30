package cluster

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzLetter(f *testing.F) {
	f.Add(sampleLetter().encode(), uint8(50))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		whole, err := decodeLetter(data)
		if err != nil {
			return
		}
		if again, err := decodeLetter(whole.encode()); err == nil && (len(again.Deliveries) != len(whole.Deliveries) ||
			!reflect.DeepEqual([]any{again.Notes, again.Loans, again.Call}, []any{whole.Notes, whole.Loans, whole.Call})) {
			t.Errorf("%+v became %+v", whole, again)
		}
		in, at := inbox{senders: map[uint64]*sender{}}, min(int(cut), len(data))
		_, _ = in.open(fragment(1, 1, true, data[:at]))
		if joined, err := in.open(fragment(1, 2, false, data[at:])); err != nil || !reflect.DeepEqual(joined, whole) {
			t.Errorf("in two fragments it is %+v, %v", joined, err)
		}
	})
}

func FuzzFragment(f *testing.F) {
	f.Add(fragment(1, 1, false, sampleLetter().encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		in := inbox{senders: map[uint64]*sender{}}
		_, _ = in.open(data)
		if letter, _ := in.open(data); letter != nil {
			t.Error("a repeat is handed on")
		}
	})
}

func FuzzKeys(f *testing.F) {
	f.Add(claimKey("client", 7))
	f.Add(nodeKey(7))
	f.Fuzz(func(t *testing.T, key string) {
		if node, err := parseNodeKey(key); err == nil && nodeKey(node) != key {
			t.Errorf("it names node %d", node)
		}
		if name, node, err := parseClaimKey(key); err == nil && (!strings.HasPrefix(key, name) || !strings.HasSuffix(key, nodeKey(node))) {
			t.Errorf("it is the claim of node %d to %q", node, name)
		}
	})
}

// rewriter is a node that writes again what it has read.
type rewriter struct {
	written firstWrite
	members *Members
}

func newRewriter() *rewriter {
	w := &rewriter{}
	env := &Env{Seams: storage.Seams{Table: &w.written}, Self: 7, Retry: func(_ context.Context, call func() error) error { return call() }}
	w.members = NewMembers(env, "", time.Second, nil, func() {})
	return w
}

func (w *rewriter) readHeartbeat(value []byte) (member, error) {
	err := w.members.apply(storage.Change{Key: nodeKey(7), Value: value})
	heard := w.members.nodes[7]
	return member{name: heard.name, works: heard.works, reach: heard.reach}, err
}

func (w *rewriter) heartbeat(m member) []byte {
	w.members.name, w.members.works, w.members.reach = m.name, m.works, m.reach
	_ = w.members.beat(context.Background())
	return w.written.Value
}

func (w *rewriter) readNotice(value []byte) (notice, error) {
	p := NewPurger(w.members.env, w.members)
	err := p.apply(purgeRecord(noticePrefix, 7, value))
	return p.notices[7], err
}

func (w *rewriter) notice(n notice) []byte {
	p := NewPurger(w.members.env, w.members)
	p.rounds = n.number - 1
	_ = p.purge(context.Background(), slices.Sorted(maps.Keys(n.topics)), nil)
	return w.written.Value
}

func claimOf(r rival) []byte {
	request := Claim{Polite: r.visitor, Identity: r.identity, Reserves: r.reserves}
	return (&claim{Claim: request, madeAt: time.Unix(0, r.madeAt), insisted: !r.polite}).record(r.node).Value
}

// Each value is read as a heartbeat, a claim, and a purge's notice and pledge.
func FuzzRecordsOfNodes(f *testing.F) {
	f.Add(newRewriter().heartbeat(member{name: "a", works: true, reach: reach{true, 300}}))
	f.Add(newRewriter().notice(notice{2, map[string]bool{"a": true, "b/c": true}}))
	f.Add(claimOf(rival{polite: true, madeAt: 1 << 60, identity: 5, reserves: true}))
	f.Fuzz(func(t *testing.T, value []byte) {
		if len(value) == 0 { // a deletion
			return
		}
		w := newRewriter()
		if fuzzing.RoundTrip(t, value, w.readHeartbeat, w.heartbeat); !w.members.Alive(7) {
			t.Error("its writer passes for dead")
		}
		fuzzing.RoundTrip(t, value, func(value []byte) (rival, error) { return parseRival(7, value), nil }, claimOf)
		fuzzing.RoundTrip(t, value, w.readNotice, w.notice)
		p := NewPurger(w.members.env, w.members)
		if err := p.apply(purgeRecord(pledgePrefix, 7, value)); 2*len(p.pledges[7]) > len(value) || err != nil && !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("it pledges %v, %v", p.pledges, err)
		}
	})
}

// No record upsets the Mirror, or leaves anything there once it is deleted.
func FuzzMirror(f *testing.F) {
	standing := []storage.Change{subscription(1, 1, "t", false), subscription(1, 10, groupName, true), subscription(2, 20, groupName, false)}
	presence := dispatch.Presence{Node: 1, Epoch: 2}
	for _, change := range append(slices.Clone(standing), presence.Change(leadPrefix+"0"), presence.Change(removal(1, "").Key)) {
		f.Add(change.Key, change.Value)
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		m := mirrorOf(t, standing...)
		m.LeadChanged, m.Declared = func(int) {}, func(storage.Change) error { return nil }
		if err := m.apply(storage.Change{Key: key, Value: value}); err != nil && !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("%v is not reported as damage", err)
		}
		hits(m)
		for _, change := range append([]storage.Change{{Key: key}}, standing...) {
			_ = m.apply(storage.Change{Key: change.Key})
		}
		if left := []int{m.Routes.Len(), len(m.sessions), len(m.proposals), len(m.confirmed)}; slices.Max(left) > 0 {
			t.Errorf("it leaves %v routes, sessions, proposals and groups", left)
		}
	})
}

func TestALetterWithADamagedTagIsRefused(t *testing.T) {
	letter := &Letter{Last: 1, Deliveries: []Delivery{{Delivery: dispatch.Delivery{Transient: []storage.Entry{entry(1, 0, "\x03")}}}}}
	if _, err := decodeLetter(letter.encode()); !errors.Is(err, storage.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

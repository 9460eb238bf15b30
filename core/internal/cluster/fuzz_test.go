package cluster

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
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

func TestALetterWithADamagedTagIsRefused(t *testing.T) {
	letter := &Letter{Last: 1, Deliveries: []Delivery{{Delivery: dispatch.Delivery{Transient: []storage.Entry{entry(1, 0, "\x03")}}}}}
	if _, err := decodeLetter(letter.encode()); !errors.Is(err, storage.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

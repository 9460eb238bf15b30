package blocklist

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// Prefix starts the keys of blocks among the Table's settings.
	Prefix        = "blocked/"
	recordVersion = 1
	longestValue  = 1024
)

// Entry is one stored block.
type Entry struct {
	control.Block
	// Closed counts the connections that it has closed on this node.
	Closed atomic.Int64
}

// Normalize returns the one spelling of a value that is stored, or a control.Refusal.
func Normalize(kind control.BlockKind, value string) (string, error) {
	if value == "" || len(value) > longestValue || strings.Contains(value, "\x00") {
		return "", control.Refusal(fmt.Sprintf("the value must have 1 to %d bytes, and no NUL", longestValue))
	}
	switch kind {
	case control.BlockClientID, control.BlockUsername:
		return value, nil
	case control.BlockClientIDPattern, control.BlockUsernamePattern:
		if !strings.Contains(value, "*") {
			return "", control.Refusal("the pattern has no *, which stands for any characters; nothing else is special in one")
		}
		return value, nil
	case control.BlockAddress:
		network, err := control.ParseNetwork(value)
		if network.IsSingleIP() {
			return network.Addr().String(), err
		}
		return network.String(), err
	}
	return "", control.Refusal(fmt.Sprintf("%.60q is not a kind of block", kind))
}

// KeyStart is where the keys of a kind and value begin.
func KeyStart(kind control.BlockKind, value string) string {
	return Prefix + string(kind) + "\x00" + value + "\x00"
}

// Record stores a block. Its key ends in its expiry, so that removing one that has
// expired cannot undo its renewal on another node.
func Record(b control.Block) storage.Change {
	key := binary.BigEndian.AppendUint64([]byte(KeyStart(b.Kind, b.Value)), 0)
	if !b.Expires.IsZero() {
		binary.BigEndian.PutUint64(key[len(key)-8:], uint64(b.Expires.UnixMilli()))
	}
	value := pack.Bytes(pack.Bytes(pack.Number([]byte{recordVersion}, b.Created.UnixMilli()), b.Reason), b.By)
	return storage.Change{Space: storage.Settings, Key: string(key), Value: value}
}

func removal(e *Entry) storage.Change {
	return storage.Change{Space: storage.Settings, Key: Record(e.Block).Key}
}

// Parse reads what Record wrote. The key alone says who is blocked, so one whose
// value is empty or damaged lacks only its notes.
func Parse(key string, value []byte) (b control.Block, err error) {
	parts := strings.SplitN(strings.TrimPrefix(key, Prefix), "\x00", 3)
	if len(parts) != 3 || len(parts[2]) != 8 {
		return b, fmt.Errorf("%w: the key of a block", storage.ErrCorrupt)
	}
	b.Kind = control.BlockKind(parts[0])
	if b.Value, err = Normalize(b.Kind, parts[1]); err != nil {
		return b, err
	}
	if expires := binary.BigEndian.Uint64([]byte(parts[2])); expires != 0 {
		b.Expires = time.UnixMilli(int64(expires))
	}
	r := pack.ReadVersion(value, recordVersion)
	if created, reason, by := r.Number(), r.Text(), r.Text(); r.Err() == nil {
		b.Created, b.Reason, b.By = time.UnixMilli(int64(created)), reason, by
	}
	return b, nil
}

// InForce reports whether a block has yet to expire.
func InForce(b *control.Block, now time.Time) bool {
	return b.Expires.IsZero() || now.Before(b.Expires)
}

// Explain says, for the operator, which block this is.
func (e *Entry) Explain() string {
	if e.Reason == "" {
		return fmt.Sprintf("%s %.100q is blocked", e.Kind, e.Value)
	}
	return fmt.Sprintf("%s %.100q is blocked: %s", e.Kind, e.Value, e.Reason)
}

func network(b *control.Block) netip.Prefix {
	network, _ := control.ParseNetwork(b.Value) // Normalize has accepted it
	return network
}

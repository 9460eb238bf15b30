package session

import (
	"bytes"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
)

// ReadStored returns one client's records in the order that a Recovery takes
// them. get returns a key's value, and list the records whose keys have a prefix.
func ReadStored(
	clientID string,
	get func(space storage.Space, key string) ([]byte, error),
	list func(space storage.Space, prefix string) ([]storage.Change, error),
) (stored []storage.Change, err error) {
	add := func(space storage.Space, prefix string) {
		if err == nil {
			var records []storage.Change
			records, err = list(space, prefix)
			stored = append(stored, records...)
		}
	}
	value, err := get(storage.Sessions, clientID)
	if value != nil {
		stored = append(stored, storage.Change{Space: storage.Sessions, Key: clientID, Value: value})
		add(storage.Sessions, clientID+"\x00")
		if record, unreadable := parseSession(value); unreadable == nil {
			add(storage.Routes, dispatch.RouteKey(record.mailbox.ID, ""))
		}
	}
	add(storage.Wills, clientID+"\x00")
	return stored, err
}

// Summary is what can be told from one record of the Sessions or Wills space.
type Summary struct {
	ClientID string
	// Mailbox is set for a session.
	Mailbox storage.Mailbox
	// Unreadable says that it is a session's record, and that nothing else is known.
	Unreadable bool
	// Due is when its session or its will's delay ends, in Unix milliseconds. It
	// is 0 if that is never, or not yet known.
	Due int64
}

// Summarize reads a record. One that it cannot read is reported to whoever next
// loads the client.
func Summarize(space storage.Space, key, value []byte, l *limits.Limits) (summary Summary) {
	clientID, _, isPart := bytes.Cut(key, []byte{0})
	summary.ClientID = string(clientID)
	if space == storage.Wills {
		if w, err := parseWill(key, value); err == nil && w.lostAt != 0 {
			summary.Due = w.lostAt + 1000*int64(w.delay)
		}
		return summary
	}
	record, err := parseSession(value)
	if summary.Unreadable = !isPart && err != nil; !isPart && err == nil {
		summary.Mailbox, summary.Due = record.mailbox, record.end(l)
	}
	return summary
}

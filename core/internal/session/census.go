package session

import (
	"bytes"

	"github.com/weirmq/weir/core/internal/storage"
)

// StoredOffline reports whether a record of the Sessions space is that of a session
// with no connection, and which.
func StoredOffline(key, value []byte) (id storage.MailboxID, offline bool) {
	if bytes.IndexByte(key, 0) >= 0 {
		return id, false
	}
	record, err := parseSession(value)
	return record.mailbox.ID, err == nil && record.offlineSince != 0
}

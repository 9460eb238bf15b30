package integration

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	declared := declaration{topics: []string{"a/#", "b"}, events: 6, ended: 1}.change("sink", 2)
	compat.Encoding(t, "sink's key", declared.Key)
	compat.Growable(t, "sink", declared.Value, func(data []byte) ([]byte, error) {
		read, err := parseDeclaration(data)
		return read.change("sink", 2).Value, err
	})

	compat.Encoding(t, "sink's mailbox", fmt.Sprintf("%x", new(Manager).mailbox(lane{"sink", 2})))

	dead := letter{rejected: 3, reason: "reason", entry: storage.Entry{Tag: "tag", Body: []byte("body")}}
	compat.Encoding(t, "dead letter's key", letterKey{4, letterID{5}}.change(deadPrefix, "sink", nil).Key)
	compat.Encoding(t, "dead letter", dead.encode())
	compat.Encoding(t, "integrations' other keys", fmt.Sprintf("%s %s %s", pausedPrefix, leasePrefix, retryPrefix))
}

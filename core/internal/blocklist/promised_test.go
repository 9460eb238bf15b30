package blocklist

import (
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	stored := Record(control.Block{Kind: "username", Value: "user", Expires: time.UnixMilli(2), Created: time.UnixMilli(1), Reason: "reason", By: "token"})
	compat.Encoding(t, "block's key", stored.Key)
	compat.Growable(t, "block", stored.Value, func(data []byte) ([]byte, error) {
		block, err := Parse(stored.Key, data)
		return Record(block).Value, err
	})
}

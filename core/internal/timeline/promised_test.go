package timeline

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	var l Line
	l.state.Store(&state{stamp: 300, eras: []era{{0, 2}, {3, -4}}})
	compat.Encoding(t, "clock", l.Record())
}

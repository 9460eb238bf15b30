package session

import (
	"testing"
	"unsafe"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/link"
)

// Each bound is one of the allocator's sizes, less its header beyond 512 bytes. What
// few clients need belongs behind a pointer that is nil for the others.
func TestAnIdleClientsStructsStaySmall(t *testing.T) {
	for _, part := range []struct {
		name       string
		size, most uintptr
	}{
		{"Conn", unsafe.Sizeof(Conn{}), 576 - 8},
		{"Session", unsafe.Sizeof(Session{}), 208},
		{"Route", unsafe.Sizeof(dispatch.Route{}), 96},
		{"Link", unsafe.Sizeof(link.Link{}), 160},
	} {
		if part.size > part.most {
			t.Errorf("a %s takes %d bytes, and may take %d", part.name, part.size, part.most)
		}
	}
}

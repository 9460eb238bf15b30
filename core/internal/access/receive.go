package access

import "unsafe"

// MayReceive reports whether the client may be sent a message on a topic. It
// does not allocate.
func (g *Grant) MayReceive(topic []byte) bool {
	// The string lives only for this call.
	return g.MaySubscribe(unsafe.String(unsafe.SliceData(topic), len(topic)))
}

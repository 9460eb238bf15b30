package bench

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/weirmq/weir/core/codec"
)

const (
	stampSize = 16
	// sequenceBits leaves 24 bits for the publisher, which covers maxFlows.
	sequenceBits = 40
)

// stamp starts every payload.
type stamp struct {
	publisher int
	sequence  uint64
	sent      time.Duration
}

// payload is a stamp followed by filler that does not compress.
type payload []byte

func newPayload(size int) payload {
	p := make(payload, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}

func (p payload) set(s stamp) {
	binary.BigEndian.PutUint64(p, uint64(s.publisher)<<sequenceBits|s.sequence)
	binary.BigEndian.PutUint64(p[8:], uint64(s.sent))
}

// read returns the stamp of data, if the rest of it equals p.
func (p payload) read(data []byte) (stamp, bool) {
	if len(data) != len(p) || !bytes.Equal(data[stampSize:], p[stampSize:]) {
		return stamp{}, false
	}
	origin := binary.BigEndian.Uint64(data)
	return stamp{
		publisher: int(origin >> sequenceBits),
		sequence:  origin & (1<<sequenceBits - 1),
		sent:      time.Duration(binary.BigEndian.Uint64(data[8:])),
	}, true
}

// typicalProperties are what a telemetry message might carry.
func typicalProperties() codec.Properties {
	return codec.Properties(nil).
		AddNumber(codec.PropMessageExpiry, 3600).
		AddText(codec.PropContentType, "application/octet-stream").
		AddData(codec.PropCorrelationData, []byte("0123456789abcdef")).
		AddUser("site", "north").
		AddUser("unit", "celsius")
}

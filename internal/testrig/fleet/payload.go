package fleet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/weirmq/weir/core/codec"
)

// largePayload is the least size of the few messages that span many reads,
// pages and log records.
const largePayload = 100 << 10

// compose returns a publisher's next message.
func compose(id ID, qos []byte, small bool, random *rand.Rand) *codec.Publish {
	p := &codec.Publish{QoS: qos[random.IntN(len(qos))]}
	switch n := random.IntN(100); {
	case n < 45:
		p.Topic = fmt.Appendf(nil, "data/%s/temperature", id.Sender)
	case n < 75:
		p.Topic = fmt.Appendf(nil, "data/%s/humidity", id.Sender)
	case n < 88:
		p.Topic = fmt.Appendf(nil, "data/%s/door/%d", id.Sender, n%3)
	case n < 92:
		p.Topic = fmt.Appendf(nil, "alarm/%s", id.Sender)
	default:
		// A topic is soon left alone, so that no later value hides a loss.
		p.Topic, p.Retain = fmt.Appendf(nil, "state/%s/%d", id.Sender, id.Number/32), true
	}
	size := random.IntN(200)
	switch n := random.IntN(1000); {
	case small:
	case n == 0 || id.Number == 20:
		size = largePayload + random.IntN(3*largePayload)
	case n < 20:
		size = random.IntN(10 << 10)
	}
	p.Payload = payload(id, size, random)
	return p
}

// payload returns an ID followed by about size bytes that do not compress.
func payload(id ID, size int, random *rand.Rand) []byte {
	data := fmt.Appendf(make([]byte, 0, 32+size), "%s ", id)
	for range size / 8 {
		data = binary.LittleEndian.AppendUint64(data, random.Uint64())
	}
	return data
}

// Describe reads a payload that starts with an ID. Any other gets one that nobody sent.
func Describe(p *codec.Publish) Message {
	head, _, _ := bytes.Cut(p.Payload[:min(len(p.Payload), 64)], []byte(" "))
	sender, digits, _ := bytes.Cut(head, []byte("#"))
	number, _ := strconv.Atoi(string(digits))
	return Message{ID: ID{string(sender), number}, Topic: string(p.Topic), Sum: crc32.ChecksumIEEE(p.Payload), QoS: p.QoS, Retain: p.Retain}
}

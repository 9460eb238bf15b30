package wasm

import (
	"bytes"
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirmq/weir/sdk"
)

// The tags of InterceptRequest.messages and of Message.payload.
const (
	messageTag = 1<<3 | byte(protowire.BytesType)
	payloadTag = 2<<3 | byte(protowire.BytesType)
)

// appendMessages gives the bytes that an InterceptRequest's own methods would. A batch
// is one client's burst, so most are copied from around an earlier payload.
func appendMessages(to []byte, messages []*sdk.Message) ([]byte, error) {
	var (
		model         *sdk.Message
		before, after []byte
	)
	for _, m := range messages {
		if model != nil && alike(m, model) {
			to = binary.AppendUvarint(append(to, messageTag), uint64(len(before)+fieldSize(len(m.Payload))+len(after)))
			if to = append(to, before...); len(m.Payload) > 0 {
				to = append(binary.AppendUvarint(append(to, payloadTag), uint64(len(m.Payload))), m.Payload...)
			}
			to = append(to, after...)
			continue
		}
		size := m.SizeVT()
		to = slices.Grow(binary.AppendUvarint(append(to, messageTag), uint64(size)), size)
		to = to[:len(to)+size]
		encoded, topic := to[len(to)-size:], fieldSize(len(m.GetTopic()))
		if _, err := m.MarshalToSizedBufferVT(encoded); err != nil {
			return nil, err
		}
		model, before, after = m, encoded[:topic], encoded[topic+fieldSize(len(m.GetPayload())):]
	}
	return to, nil
}

// fieldSize is for a text or bytes with a tag of one byte. An empty one is left out.
func fieldSize(length int) int {
	if length == 0 {
		return 0
	}
	return 1 + protowire.SizeBytes(length)
}

// alike reports whether two messages differ in nothing but their payloads.
func alike(a, b *sdk.Message) bool {
	return a.Topic == b.Topic && a.Qos == b.Qos && a.Retain == b.Retain && a.TimeUnixMs == b.TimeUnixMs &&
		a.ClientId == b.ClientId && a.Username == b.Username && a.Origin == b.Origin && a.Id == b.Id &&
		a.PayloadIsUtf8 == b.PayloadIsUtf8 && a.ContentType == b.ContentType && a.ResponseTopic == b.ResponseTopic &&
		(a.ExpirySeconds == nil) == (b.ExpirySeconds == nil) && a.GetExpirySeconds() == b.GetExpirySeconds() &&
		bytes.Equal(a.CorrelationData, b.CorrelationData) && slices.EqualFunc(a.UserProperties, b.UserProperties, samePair)
}

func samePair(a, b *sdk.Pair) bool { return a.GetName() == b.GetName() && a.GetValue() == b.GetValue() }

// cutKept takes the results that only say KEEP from the start of an answer to
// Intercept. Most answers have no others, and they share one value.
func cutKept(data []byte) (results []*sdk.Interception, rest []byte) {
	const kept = "\x0a\x02\x08\x01" // results: {outcome: KEEP}
	for rest = data; len(rest) >= len(kept) && string(rest[:len(kept)]) == kept; {
		rest = rest[len(kept):]
	}
	return slices.Repeat([]*sdk.Interception{{Outcome: sdk.Interception_KEEP}}, (len(data)-len(rest))/len(kept)), rest
}

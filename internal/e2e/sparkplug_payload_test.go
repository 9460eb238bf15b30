//go:build unix

package e2e

import (
	"math"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of Sparkplug B's Payload and Metric, and the data types, that the test uses.
const (
	payloadTimestamp, payloadMetrics, payloadSeq = 1, 2, 3

	metricName, metricTimestamp, metricType = 1, 3, 4
	metricLong, metricDouble, metricBoolean = 11, 13, 14

	typeInt64, typeDouble, typeBoolean = 4, 10, 11
)

// noSeq is for deaths of nodes and for commands, which have no sequence number.
const noSeq = -1

func appendNumber(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), value)
}

func appendNested(to []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), value)
}

func sparkplugMetric[V int | float64 | bool](name string, value V) []byte {
	metric := appendNumber(appendNested(nil, metricName, []byte(name)), metricTimestamp, uint64(time.Now().UnixMilli()))
	switch value := any(value).(type) {
	case int:
		metric = appendNumber(appendNumber(metric, metricType, typeInt64), metricLong, uint64(value))
	case bool:
		metric = appendNumber(appendNumber(metric, metricType, typeBoolean), metricBoolean, protowire.EncodeBool(value))
	case float64:
		metric = protowire.AppendTag(appendNumber(metric, metricType, typeDouble), metricDouble, protowire.Fixed64Type)
		metric = protowire.AppendFixed64(metric, math.Float64bits(value))
	}
	return metric
}

func sparkplugPayload(seq int, metrics ...[]byte) []byte {
	payload := appendNumber(nil, payloadTimestamp, uint64(time.Now().UnixMilli()))
	for _, metric := range metrics {
		payload = appendNested(payload, payloadMetrics, metric)
	}
	if seq != noSeq {
		payload = appendNumber(payload, payloadSeq, uint64(seq))
	}
	return payload
}

// sparkplugFields returns the encoded values of one field of a message.
func sparkplugFields(t *testing.T, message []byte, field protowire.Number) (values [][]byte) {
	t.Helper()
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		check(t, protowire.ParseError(size))
		if _, _, tag := protowire.ConsumeTag(message); number == field {
			values = append(values, message[tag:size])
		}
		message = message[size:]
	}
	return values
}

// sparkplugBdSeq returns the number by which a host pairs a node's birth and death.
func sparkplugBdSeq(t *testing.T, payload []byte) int {
	t.Helper()
	for _, encoded := range sparkplugFields(t, payload, payloadMetrics) {
		metric, _ := protowire.ConsumeBytes(encoded)
		if name, _ := protowire.ConsumeString(sparkplugFields(t, metric, metricName)[0]); name == "bdSeq" {
			value, _ := protowire.ConsumeVarint(sparkplugFields(t, metric, metricLong)[0])
			return int(value)
		}
	}
	t.Fatalf("no bdSeq in % x", payload)
	return 0
}

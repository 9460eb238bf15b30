package kafka

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	for id, space := range layout {
		compat.Encoding(t, fmt.Sprint("Kafka topic of space ", id), fmt.Sprint(space.name, " ", space.partitions))
	}
	compat.Encoding(t, "Kafka key of the format", formatKey)
}

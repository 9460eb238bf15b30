package message

import (
	"bytes"

	"github.com/weirmq/weir/core/internal/trie"
)

// TooDeep reports whether a topic name or filter has more than most levels.
func TooDeep(topic []byte, most int) bool {
	return len(topic) >= most && bytes.Count(topic, []byte{'/'}) >= most
}

// Reserved reports whether only the broker may publish to a topic. Mosquitto's
// bridges announce their state, and leave their will, under $SYS.
func Reserved(topic []byte) bool {
	return topic[0] == '$' && trie.Matches("$SYS/#", string(topic)) &&
		!trie.Matches("$SYS/broker/connection/+/state", string(topic))
}

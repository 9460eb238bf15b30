package mqtt

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/standin"
)

func TestRemap(t *testing.T) {
	for _, c := range [][4]string{
		{"#", "site/#", "a/b", "site/a/b"},
		{"#", "site/#", "$SYS/a", ""},
		{"a/#", "b/#", "a", "b"},
		{"a/#", "#", "a//b/", "/b/"},
		{"a/+/c/+", "+/+/x", "a/1/c/2", "1/2/x"},
		{"a/+", "", "a/1/2", ""},
		{"a/+", "", "a", ""},
		{"$share/g/a/+", "", "a/1", "a/1"},
	} {
		got, _ := rule{From: c[0], To: c[1]}.apply(c[2])
		equal(t, got, c[3])
	}
}

func TestMistakesFailAtLoad(t *testing.T) {
	for config, want := range map[string]string{
		`'url': 'broker.test:1883'`:                "config.url: must be like",
		`'url': 'mqtt://u:s3cret@broker.test'`:     "set username and password",
		`'url': 'mqtt://::1'`:                      "in brackets",
		`'tls': {'alpn': 'mqtt'}`:                  "config.tls: the url does not use TLS",
		`'version': 4`:                             "config.version",
		`'max_qos': 3`:                             "config.max_qos",
		`'max_packet_size': '1TB'`:                 "config.max_packet_size: must be a size",
		`'event_topic': '{kind}'`:                  "config.event_topic: unknown placeholder",
		`'out': {'from': 'both/#', 'to': 'b'}`:     "config.out[0]: \"both/#\" and \"b\" must have the same wildcards",
		`'out': {'from': 'both', 'to': '{topic}'}`: "config.out[0]: to: takes no placeholders",
		`'out': 'other/#'`:                         "config.out[0]: no topic that is sent matches",
		`'in': ['both', 'a/#/b']`:                  "config.in[1]: from:",
		`'in': {'form': 'a'}`:                      `config.in[0]: unknown key "form"`,
		`'in': 'other/#'`:                          "outside publish",
		`'in': 'both/#', 'version': '3.1.1'`:       "only in MQTT 5",
		`'loop_marker': true, 'version': '3.1.1'`:  "config.loop_marker",
	} {
		standin.Refused(t, New(), standin.Setup{
			Config: `{'url': 'mqtt://broker.test', ` + config + `}`, Topics: []string{"both/#"}, Publish: []string{"both/#"}, Node: "a",
		}, want)
	}
	// Mapped apart, the two directions need no marker.
	standin.Start(t, New(), standin.Setup{
		Config: `{'url': 'mqtt://broker.test', 'version': '3.1.1', 'in': 'both/#', 'out': {'from': '#', 'to': 'up/#'}}`,
		Topics: []string{"both/#"}, Publish: []string{"both/#"}, Node: "a",
	})
}

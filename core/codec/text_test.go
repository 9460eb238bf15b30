package codec

import (
	"strings"
	"testing"
)

func TestTopicAndFilterSyntax(t *testing.T) {
	longest := strings.Repeat("x", 65_535)
	for _, c := range []struct {
		rule          string
		topic, filter bool
		names         []string
	}{
		{"plain", true, true, []string{"a", "/", "//", " ", "a b/", "$SYS/a", "$share", "$shared/x", "\ufeff", "\ufffd", "\x01\x7f", longest}},
		{"MQTT-4.7.0-1", false, true, []string{"#", "+", "/#", "a/#", "+/+/#", "/+/", "é/+"}},
		{"MQTT-4.7.1-1", false, false, []string{"a#", "#a", "#/", "#/a", "a/#/b", "##"}},
		{"MQTT-4.7.1-2", false, false, []string{"a+", "+a", "++", "a/+b/c", "+#"}},
		{"MQTT-4.7.3-1", false, false, []string{""}},
		{"MQTT-4.7.3-2", false, false, []string{"\x00", "é\x00"}},
		{"MQTT-4.7.3-3", false, false, []string{longest + "x"}},
		{"MQTT-1.5.4-1", false, false, []string{"\xff", "\xc0\xaf", "\xed\xbf\xbf", "\xf4\x90\x80\x80", "a\xc3"}},
		{"shared", false, true, []string{"$share/g/#", "$share/g//+"}},
		{"MQTT-4.8.2-1", true, false, []string{"$share/", "$share//a"}},
		{"MQTT-4.8.2-2 no filter", true, false, []string{"$share/g", "$share/g/"}},
		{"MQTT-4.8.2-2 wildcard", false, false, []string{"$share/+/a", "$share/g#/a", "$share/#", "$share/g/a#"}},
	} {
		for _, name := range c.names {
			if topic, filter := ValidTopic(name), ValidFilter(name); topic != c.topic || filter != c.filter {
				t.Errorf("%s: %.20q is a topic: %v, a filter: %v", c.rule, name, topic, filter)
			}
		}
	}
}

func TestSplitShared(t *testing.T) {
	for _, c := range [][3]string{
		{"$share/g/a/#", "g", "a/#"},
		{"$share/g//", "g", "/"},
		{"$share/g/$share/h/a", "g", "$share/h/a"},
		{"a/#", "", "a/#"},
		{"$SHARE/g/a", "", "$SHARE/g/a"},
		{"$share/g", "", "$share/g"},
	} {
		if group, rest := SplitShared(c[0]); group != c[1] || rest != c[2] {
			t.Errorf("SplitShared(%q) = %q, %q", c[0], group, rest)
		}
	}
}

func TestFastPathSeesEveryByteAtEveryPosition(t *testing.T) {
	for size := 1; size <= 33; size++ {
		for position := range size {
			text := []byte(strings.Repeat("\x01*,~", 9)[:size])
			for c := range 256 {
				text[position] = byte(c)
				if want := c != 0 && c != '+' && c != '#' && c < 0x80; plain(text) != want {
					t.Fatalf("plain(%q) is not %v", text, want)
				}
			}
		}
	}
}

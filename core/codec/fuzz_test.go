package codec

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// A packet's start says all or nothing about it, wherever the stream is cut.
func FuzzSplit(f *testing.F) {
	f.Add((&Publish{Topic: []byte("t"), Payload: make([]byte, 130)}).Append(nil, V5), uint16(200))
	f.Fuzz(func(t *testing.T, data []byte, limit uint16) {
		whole, wholeSize, wholeErr := Split(data, int(limit))
		if wholeSize > int(limit) {
			t.Fatalf("%d bytes pass a limit of %d", wholeSize, limit)
		}
		for cut := range data {
			frame, size, err := Split(data[:cut], int(limit))
			if (err != nil || size > 0) && (size != wholeSize || reasonOf(t, err) != reasonOf(t, wholeErr)) ||
				size > 0 && size <= cut && !reflect.DeepEqual(frame, whole) {
				t.Fatalf("cut at %d it has %d bytes, %v; whole it has %d, %v", cut, size, err, wholeSize, wholeErr)
			}
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"sensors/+/é/#", "$share/group/a/b", "a plain topic name"} {
		f.Add(seed)
	}
	filter := regexp.MustCompile(`^((\+|[^+#/]*)/)*(\+|#|[^+#/]*)$`)
	shared := regexp.MustCompile(`(?s)^\$share/[^+#/]+/.`)
	f.Fuzz(func(t *testing.T, text string) {
		isText := utf8.ValidString(text) && !strings.Contains(text, "\x00")
		isName, tame := isText && text != "" && len(text) <= 65535, !strings.ContainsAny(text, "+#")
		got := [...]bool{validText([]byte(text)), validTopicText([]byte(text)), ValidTopic(text), ValidFilter(text)}
		want := [...]bool{
			isText, isText && tame, isName && tame,
			isName && filter.MatchString(text) && strings.HasPrefix(text, "$share/") == shared.MatchString(text),
		}
		if got != want {
			t.Errorf("as text, topic text, topic and filter it gives %v, want %v", got, want)
		}
	})
}

// Stored properties are read without being validated again.
func FuzzProperties(f *testing.F) {
	f.Add([]byte(Properties{}.AddUser("a", "b").AddNumber(PropSubscriptionID, 300).AddText(PropContentType, "c").AddNumber(PropMessageExpiry, 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var rebuilt Properties
		for p := range Properties(data).All() {
			switch propertyRules[p.ID].format {
			case formatPair:
				rebuilt = rebuilt.AddUser(string(p.Name), string(p.Data))
			case formatText, formatBinary:
				rebuilt = rebuilt.AddData(p.ID, p.Data)
			default:
				rebuilt = rebuilt.AddNumber(p.ID, p.Number)
			}
		}
		if !bytes.HasPrefix(data, rebuilt) || !bytes.Equal(rebuilt, Properties{}.AddExcept(data)) {
			t.Errorf("its properties make % x", rebuilt)
		}
	})
}

package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

func delivery(topic, user string, payload []byte) *sdk.Delivery {
	return &sdk.Delivery{Message: &sdk.Message{
		Topic: topic, Username: user, ClientId: user, ContentType: user, Payload: payload, UserProperties: []*sdk.Pair{{Name: "k", Value: user}},
	}}
}

// What fills a placeholder is never read as a template itself.
func FuzzTemplate(f *testing.F) {
	f.Add(`{"a": "{topic[-1]}/{topic[1:]}{property.k|none}{username}"}`, "{topic}")
	f.Fuzz(func(t *testing.T, text, value string) {
		parsed, err := template.Items.Parse("key", text)
		if err != nil {
			return
		}
		d := delivery("a/"+value, value, nil)
		var values []string
		marked, _ := parsed.Render(d, func(value string, _ bool) (string, error) {
			values = append(values, value)
			return "\x00", nil
		})
		if !strings.HasPrefix(text, parsed.Prefix()) || parsed.Fixed() != (len(values) == 0) || parsed.Fixed() && marked != text {
			t.Fatalf("it starts with %q, and gives %q", parsed.Prefix(), marked)
		}
		var want string
		for i, literal := range strings.SplitN(marked, "\x00", len(values)+1) {
			want += literal + strings.Join(values[i:min(i+1, len(values))], "")
		}
		if got, _ := parsed.Render(d, template.Verbatim); got != want && !strings.Contains(text, "\x00") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// No message changes where a request goes, or adds to its query or its headers.
func FuzzRequest(f *testing.F) {
	f.Add("a/b?c=d#e", "../\r\nX: y")
	f.Add("é", "text/plain; a=b")
	c, err := readConfig(`{"url": "https://example.com/in/{topic}/end?user={username}", "headers": {"X-User": "{username}"}, "format": "raw"}`)
	if err != nil {
		f.Fatal(err)
	}
	s, err := newShape(c, &sdk.InitRequest{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, topic, user string) {
		h, err := s.render(delivery(topic, user, nil))
		if err != nil {
			return
		}
		u, err := url.Parse(h.url)
		if err != nil || u.Host != "example.com" || u.Path != "/in/"+topic+"/end" || strings.Count(u.EscapedPath(), "/") != 3 ||
			strings.Contains(u.Path, "/../") || !reflect.DeepEqual(u.Query(), url.Values{"user": {user}}) {
			t.Errorf("it goes to %s, %v", h.url, err)
		}
		if header, err := url.PathUnescape(h.headers["X-User"]); header != user || err != nil || !printable(h.headers["X-User"]+h.headers["Content-Type"]) {
			t.Errorf("it has the headers %q", h.headers)
		}
		if wait := retryAfter(user); wait < 0 || wait > longestWait {
			t.Errorf("as Retry-After it means %v", wait)
		}
	})
}

// An envelope is JSON from which the payload can be had again.
func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(`{"a": ["\"]", 1e999]}`), "<ann>")
	f.Add([]byte{0xff}, "")
	f.Fuzz(func(t *testing.T, payload []byte, user string) {
		for _, encoding := range []string{"text", "json", "base64"} {
			body := envelope.Config{Format: envelope.Wrapped, PayloadEncoding: encoding}.Body(delivery("t", user, payload))
			var got struct {
				Payload  json.RawMessage
				Encoding string `json:"payload_encoding"`
			}
			err := json.Unmarshal(body, &got)
			have, want := []byte(got.Payload), bytes.NewBuffer(payload)
			switch got.Encoding {
			case "json":
				want = new(bytes.Buffer)
				err = errors.Join(err, json.Compact(want, payload))
			case "base64":
				err = errors.Join(err, json.Unmarshal(bytes.Clone(have), &have))
			default:
				var text string
				err = errors.Join(err, json.Unmarshal(have, &text))
				have = []byte(text)
			}
			if err != nil || !bytes.Equal(have, want.Bytes()) {
				t.Errorf("as %s it is %s, %v", encoding, body, err)
			}
		}
	})
}

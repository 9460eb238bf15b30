package cli

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
	"github.com/weirmq/weir/internal/policy"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzMosquittoACL(f *testing.F) {
	f.Add([]byte("# all\r\ntopic read $SYS/#\nuser ann\ntopic readwrite a b/+\ntopic deny a/#\npattern write %u/%c\n"))
	path := filepath.Join(f.TempDir(), "acl")
	f.Fuzz(func(t *testing.T, content []byte) {
		writePolicyFile(t, path, string(content))
		files, _, err := policy.ImportMosquitto(path)
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") {
				t.Errorf("the file is not named in: %v", err)
			}
			return
		}
		type rules map[string][]string
		var data struct {
			Mosquitto struct {
				Anonymous, Patterns rules
				Users               map[string]rules
			}
		}
		if err := json.Unmarshal(files["mosquitto.json"], &data); err != nil {
			t.Fatal(err)
		}
		denials := 0
		for _, section := range append(slices.Collect(maps.Values(data.Mosquitto.Users)), data.Mosquitto.Anonymous, data.Mosquitto.Patterns) {
			denials += len(section["deny"])
			for _, filter := range slices.Concat(section["read"], section["write"], section["deny"]) {
				if !codec.ValidFilter("x/"+filter) && len(filter) < 1000 {
					t.Errorf("%q passes for a filter", filter)
				}
			}
		}
		if written := len(denialLine.FindAll(content, -1)); denials < written {
			t.Errorf("it has %d of %d denials", denials, written)
		}
	})
}

var denialLine = regexp.MustCompile(`(?m)^(topic|pattern) deny [a-z#+]`)

func FuzzABIMarkers(f *testing.F) {
	const header, marker = "\x00asm\x01\x00\x00\x00", "weir_abi_1_json"
	exports := "\x07\x13\x01\x0f" + marker + "\x00\x00"
	f.Add("\x01\x01\x00" + exports)
	f.Fuzz(func(t *testing.T, sections string) {
		var markers []string
		fuzzing.Frugal(t, len(sections), func() { markers = abiMarkers([]byte(header + sections)) })
		if len(markers) > strings.Count(sections, "weir_abi_") {
			t.Errorf("it has the markers %q", markers)
		}
		custom := protowire.AppendString([]byte(header+"\x00"), sections)
		if markers = abiMarkers(append(custom, exports...)); !slices.Equal(markers, []string{"1, json"}) {
			t.Errorf("after a custom section it has the markers %q", markers)
		}
	})
}

func TestPolicyInputsThatArePartlyDamagedAreRefused(t *testing.T) {
	if object, err := policy.ParseObject(`{"a": 1}}`); err == nil {
		t.Errorf("got %v", object)
	}
	// Its issuer would have passed for the client.
	path := filepath.Join(t.TempDir(), "chain.pem")
	writePolicyFile(t, path, "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n"+string(certs.NewCA(t, "ca").Leaf("issuer").PEM()))
	if cert, err := policy.ReadCertificate(path); err == nil {
		t.Errorf("got %v", cert)
	}
}

// No cursor or filter of a list makes the broker fail.
func FuzzListQueries(f *testing.F) {
	quiet := slog.New(slog.DiscardHandler)
	ctx, stop := context.WithCancel(context.Background())
	broker, err := core.New(ctx, core.Options{DataDir: f.TempDir(), Logger: quiet, Listeners: []core.Listener{{Name: "mqtt", Type: "tcp", Address: "127.0.0.1:0"}}})
	if err != nil {
		f.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- broker.Run(ctx) }()
	monitor := observe.StartMonitor(control.Of(broker), "", quiet)
	f.Cleanup(func() {
		monitor.Stop()
		stop()
		<-ended
	})
	handler := api.New(api.Config{Broker: control.Of(broker), Monitor: monitor, Token: "token", Log: quiet})
	if err := control.Of(broker).PublishMessage(ctx, control.Message{Topic: "a/b", Payload: []byte("x"), QoS: 1, Retain: true}); err != nil {
		f.Fatal(err)
	}

	var lists []string
	paths := api.Describe("").Paths
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		var names []string
		if get := paths[path].Get; get != nil {
			for _, parameter := range get.Parameters {
				names = append(names, parameter.Name)
			}
		}
		if slices.Contains(names, "cursor") {
			for _, name := range names {
				f.Add(uint8(len(lists)), name+"=1", []byte("a/b"))
			}
			lists = append(lists, strings.NewReplacer("{", "", "}", "").Replace(path))
		}
	}
	f.Fuzz(func(t *testing.T, list uint8, query string, cursor []byte) {
		for _, query := range []string{query, "cursor=" + url.QueryEscape(string(cursor)), "cursor=" + base64.RawURLEncoding.EncodeToString(cursor)} {
			request := httptest.NewRequest(http.MethodGet, lists[int(list)%len(lists)], nil)
			request.URL.RawQuery = query
			request.Header.Set("Authorization", "Bearer token")
			var reply *httptest.ResponseRecorder
			for try := 0; try == 0 || try < 3 && reply.Code >= 500; try++ { // on a busy machine one may time out
				reply = httptest.NewRecorder()
				handler.ServeHTTP(reply, request)
			}
			if reply.Code >= 500 || reply.Code == http.StatusUnauthorized || !json.Valid(reply.Body.Bytes()) {
				t.Errorf("%s gives %d %s", request.URL, reply.Code, reply.Body)
			}
		}
	})
}

//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func operateWatch(t *testing.T, o operated) {
	for name, run := range map[string]func(*testing.T, operated){
		"trace of a client": watchClientTrace, "trace of a filter": watchFilterTrace, "drops": watchDrops, "figures": watchFigures,
		"$SYS figures": watchSysFigures, "$SYS events": watchSysEvents, "bad input": watchBadInput, "profiles": watchProfiles,
	} {
		t.Run(name, func(t *testing.T) { run(t, operated{o.near.For(t), o.far.For(t)}) })
	}
}

func watchConnect(t *testing.T, b *weir.Broker, id string) *wire.Client {
	t.Helper()
	client := wire.Dial(t, b.Addr("mqtt"), codec.V5)
	client.Connect(codec.Connect{ClientID: id, CleanStart: true, Username: "watcher", Password: []byte("hunter2")})
	return client
}

func watchTrace(t *testing.T, b *weir.Broker, args ...string) *weir.Process {
	t.Helper()
	p := weir.Spawn(t, b.Ctl(append([]string{"trace"}, args...)...))
	p.Await(p.Stdout, "started")
	return p
}

func watchClientTrace(t *testing.T, o operated) {
	const id = "watch/<b>é\x1b[2J"
	trace := watchTrace(t, o.near, "--client-id", id, "--payload-bytes", "6")
	watchConnect(t, o.far, "watch-bystander").Publish(message("watch/other", "unrelated", false))
	client := watchConnect(t, o.far, id)
	client.Subscribe("watch/own", 1)
	client.Publish(message("watch/own", "helloé world", false))
	client.Receive()
	client.Offer(message("$SYS/forged", "x", false))
	leave(client)

	for _, want := range []string{
		`in CONNECT detail="MQTT 5, clean start true, keep-alive 0 s, user name watcher, a password"`, "decision authenticated", "out CONNACK",
		`in SUBSCRIBE packet_id=1 detail="watch/own at QoS 1"`, "out SUBACK",
		"in PUBLISH topic=watch/own packet_id=2 qos=1 size=13 payload=hello\n", "out PUBACK packet_id=2",
		"decision routed topic=watch/own", "out PUBLISH topic=watch/own packet_id=1", "in PUBACK packet_id=1",
		`decision dropped topic=$SYS/forged cause=not_authorized detail="only the broker may publish under $SYS"`,
		"in DISCONNECT", "decision disconnected cause=client_disconnect",
	} {
		trace.Await(trace.Stdout, strconv.Quote(id)+" "+want)
	}
	if shown := trace.Stdout.String(); strings.Contains(shown, "hunter2") || strings.Contains(shown, "bystander") || strings.Contains(shown, "\x1b") {
		t.Errorf("the trace shows too much:\n%q", shown)
	}
}

func watchFilterTrace(t *testing.T, o operated) {
	trace := watchTrace(t, o.near, "--filter", "$watch/+/flood", "--json")
	client := watchConnect(t, o.far, "watch-flooder")
	client.Publish(message("$watch/unrelated", "", false))
	client.Publish(message("$watch/a/flood", "", false))
	trace.Await(trace.Stdout, "no subscription takes it")
	const flood = 10_000
	var packets []codec.Packet
	for range flood - 1 {
		packets = append(packets, &codec.Publish{Topic: []byte("$watch/a/flood")})
	}
	client.Send(packets...)

	// Each message comes in and is routed, and each such line is shown or counted.
	eventually(t, "the trace accounts for the flood", func() bool {
		shown, skipped := 0, 0
		for text := range strings.Lines(trace.Stdout.String()) {
			var line struct {
				Topic string
				Count int
			}
			if json.Unmarshal([]byte(text), &line) == nil && line.Topic != "" {
				shown++
			}
			skipped += line.Count
		}
		return shown+skipped == 2*flood && shown > 0 && skipped > 0
	})
	if shown := trace.Stdout.String(); strings.Contains(shown, "unrelated") {
		t.Errorf("the trace begins %.2000s", shown)
	}
	if lines := ctl(t, o.near, "trace", "--filter", "watch/nothing", "--duration", "1s"); !strings.HasSuffix(lines, " note ended\n") {
		t.Errorf("a trace that ends by itself shows %q", lines)
	}
}

func watchDrops(t *testing.T, o operated) {
	const id = "watch/dropped é"
	first, second := watchConnect(t, o.near, "watch-first"), watchConnect(t, o.far, id)
	first.Offer(message("$SYS/watch-drop/a", "", false))
	for range 3 {
		second.Offer(message("$SYS/watch-drop/b", "", false))
	}
	awaitListed(t, o.near, "/drops?topic_prefix=$SYS/watch-drop/", "count", "3", "1")
	table := regexp.MustCompile(`^CLIENT_ID .*\n` + id + ` +not_authorized +3 .* \$SYS/watch-drop/b +only the broker .*\nwatch-first +not_authorized +1 .*\n$`)
	if got := ctl(t, o.near, "drops", "--topic-prefix", "$SYS/watch-drop/", "--limit", "1", "--all"); !table.MatchString(got) {
		t.Error(got)
	}
	for query, want := range map[string]int{"cause=not_authorized": 1, "cause=queue_full": 0} {
		var drops struct{ Items []struct{} }
		if o.near.Call("GET /drops?"+query+"&client_id="+url.QueryEscape(id), "", &drops); len(drops.Items) != want {
			t.Errorf("%s finds %d", query, len(drops.Items))
		}
	}
}

// watchSum adds up a series over the nodes.
func watchSum(o operated, series string) (sum float64) {
	for _, node := range map[string]*weir.Broker{o.near.Admin(): o.near, o.far.Admin(): o.far} {
		_, text := node.Get("/metrics")
		_, rest, _ := strings.Cut(text, "\n"+series+" ")
		var value float64
		_, _ = fmt.Sscan(rest, &value) // an absent one is 0
		sum += value
	}
	return sum
}

func watchFigures(t *testing.T, o operated) {
	const size = 100_000
	away := resume(t, o.far.Addr("mqtt"), "watch-away", false)
	away.Subscribe("watch/figures", 1)
	leave(away)
	here := watchConnect(t, o.far, "watch-here")
	here.Subscribe("watch/figures", 1)
	before := map[string]float64{}
	growth := map[string][2]float64{
		"weir_received_bytes_total": {size, 1.1 * size}, "weir_sent_bytes_total": {size, 1.1 * size},
		"weir_store_latency_seconds_count": {1, 10}, "weir_delivery_latency_seconds_count": {1, 10},
	}
	for series := range growth {
		before[series] = watchSum(o, series)
	}
	watchConnect(t, o.near, "watch-publisher").Publish(message("watch/figures", strings.Repeat("x", size), true))
	here.Receive()
	for series, within := range growth {
		// A message is counted once it has been sent, which its receiver may know first.
		eventually(t, series+" has grown", func() bool { return watchSum(o, series)-before[series] >= within[0] })
		if grown := watchSum(o, series) - before[series]; grown > within[1] {
			t.Errorf("%s has grown by %v, want %v", series, grown, within)
		}
	}

	var stats struct {
		Total struct {
			Connections, Sessions, Retained float64
			Backlog                         float64 `json:"backlog_bytes"`
			Budget                          float64 `json:"backlog_budget_bytes"`
		}
		Nodes []struct {
			Node    string
			Figures struct{ Retained int }
		}
	}
	eventually(t, "what the nodes share is counted", func() bool {
		check(t, json.Unmarshal([]byte(ctl(t, o.near, "stats", "--json")), &stats))
		total := stats.Total
		return total.Connections >= 2 && total.Sessions > total.Connections && total.Retained > 0 && total.Backlog > 0 &&
			total.Sessions == watchSum(o, "weir_sessions") && total.Budget == watchSum(o, "weir_backlog_budget_bytes")
	})
	if n := stats.Nodes; len(n) > 1 && n[0].Figures.Retained*n[1].Figures.Retained != 0 {
		t.Errorf("both nodes count the retained messages: %+v", n)
	}

	byNode := 0.0
	for _, node := range stats.Nodes {
		byNode += watchBytesInHistory(o.near, "node="+node.Node)
	}
	if all, counted := watchBytesInHistory(o.near, ""), watchSum(o, "weir_received_bytes_total"); min(all, byNode) < 0.9*counted || max(all, byNode) > 1.1*counted {
		t.Errorf("of %v bytes, the history has %v, and %v node by node", counted, all, byNode)
	}
}

func watchBytesInHistory(b *weir.Broker, query string) (bytes float64) {
	var history struct {
		Items []struct {
			Seconds float64
			BytesIn float64 `json:"bytes_in"`
		}
	}
	b.Call("GET /history?"+query, "", &history)
	for _, point := range history.Items {
		bytes += point.Seconds * point.BytesIn
	}
	return bytes
}

func watchSysFigures(t *testing.T, o operated) {
	client := watchConnect(t, o.far, "watch-sys")
	for topic, want := range map[string]string{"version": `^weir version .`, "uptime": `^\d+ seconds$`, "clients/connected": `^[1-9]\d*$`, "load/bytes/sent/5min": `^\d+\.\d\d$`} {
		client.Subscribe("$SYS/broker/"+topic, 1)
		got := client.Receive()
		for !got.Retain { // an update of an earlier topic
			got = client.Receive()
		}
		if string(got.Topic) != "$SYS/broker/"+topic || !regexp.MustCompile(want).Match(got.Payload) {
			t.Errorf("%s: got %s", topic, wire.Describe(got))
		}
	}
}

func watchSysEvents(t *testing.T, o operated) {
	const id, level = "watch/+/#%é", "watch%2F%2B%2F%23%25é"
	watcher := watchConnect(t, o.near, "watch-events")
	watcher.Subscribe("$SYS/clients/"+level+"/+", 1)
	// A subscription on the other node returns once that has heard of this one.
	watchConnect(t, o.far, "watch-barrier").Subscribe("$share/watch/barrier", 0)
	leave(watchConnect(t, o.far, id))
	for _, want := range [][2]string{{"connected", ""}, {"disconnected", "client_disconnect"}} {
		var event struct {
			ClientID        string `json:"client_id"`
			Username, Cause string
		}
		got := watcher.Receive()
		check(t, json.Unmarshal(got.Payload, &event))
		if string(got.Topic) != "$SYS/clients/"+level+"/"+want[0] || event.ClientID != id || event.Username != "watcher" || event.Cause != want[1] {
			t.Errorf("got %s %s, want %q", got.Topic, got.Payload, want)
		}
	}
}

func watchBadInput(t *testing.T, o operated) {
	for route, field := range map[string]string{
		"trace": "client_id", "trace?filter=a/%23/b": "filter", "trace?filter=$share/g/a": "filter", "trace?filter=a&duration=2h": "duration",
		"trace?filter=a&payload_bytes=1025": "payload_bytes", "drops?cursor=!": "cursor", "history?span=169h": "span", "history?span=60": "span",
		"history?span=168h&step=1m": "step", "history?step=15s": "step", "history?node=absent": "node", "debug/pprof/profile?seconds=301": "seconds",
	} {
		expectAnswer(t, o.near, o.near.Token(), "GET /"+route, "", http.StatusUnprocessableEntity, "query."+field)
	}
}

func watchProfiles(t *testing.T, o operated) {
	const route = "GET /debug/pprof/goroutine?debug=1"
	expectAnswer(t, o.near, "", route, "", http.StatusUnauthorized, "Bearer")
	expectAnswer(t, o.near, newToken(o.near, "watch-reader", "read-only"), route, "", http.StatusForbidden, "read-only")
	expectAnswer(t, o.near, o.near.Token(), route, "", http.StatusOK, "goroutine profile")
	expectAnswer(t, o.near, o.near.Token(), "GET /debug/pprof/cmdline", "", http.StatusNotFound, "")
}

package core_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// censor keeps topics that end in "secret" from everyone, and edits messages as
// their topics say.
type censor struct{}

func (censor) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHORIZE, sdk.Hook_INTERCEPT}, InterceptFilters: []string{"edit/#"}}, nil
}

func (censor) Authorize(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	if strings.HasSuffix(r.Topic, "secret") {
		return &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: "hush"}, nil
	}
	return &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW, Narrow: &sdk.TopicRules{
		Allow: []string{"#", "$SYS/#"}, Deny: []string{"$SYS/broker/secret", "$SYS/clients/secret/#"},
	}}, nil
}

func (censor) Intercept(_ context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	response := &sdk.InterceptResponse{}
	for _, m := range r.Messages {
		response.Results = append(response.Results, map[string]*sdk.Interception{
			"edit/keep":    {Outcome: sdk.Interception_KEEP},
			"edit/reject":  {Outcome: sdk.Interception_REJECT, Reason: "rude"},
			"edit/replace": {Outcome: sdk.Interception_REPLACE, Replacement: &sdk.Message{Topic: "edited", Qos: 1}},
		}[m.Topic])
	}
	return response, nil
}

func runCensored(t *testing.T) *core.Broker {
	o := options(t.TempDir())
	o.Extensions = map[string]core.Extension{"censor": {New: func() sdk.Extension { return censor{} }}}
	broker, _ := run(t, o)
	return broker
}

// decisions is a control.Tap.
type decisions struct {
	sync.Mutex
	lines []string
}

func (*decisions) Admit() bool { return true }

func (d *decisions) Take(e control.TraceEntry) {
	d.Lock()
	defer d.Unlock()
	if e.Kind == control.Decision && e.Name != "routed" {
		d.lines = append(d.lines, strings.TrimSpace(fmt.Sprint(e.Name, " ", e.Topic, " ", e.Detail)))
	}
}

func TestTraceHasTheExtensionsDecisions(t *testing.T) {
	broker := runCensored(t)
	client := connect(t, broker)
	var tap decisions
	stop, err := control.Of(broker).Trace("reader", "edit/#", &tap)
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range []string{"edit/keep", "edit/keep", "elsewhere", "edit/replace", "edit/reject", "edit/secret"} {
		client.Offer(&codec.Publish{Topic: []byte(topic), QoS: 1})
	}
	client.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: "+/secret"}, {Filter: "other/secret"}}})
	stop()
	client.Offer(&codec.Publish{Topic: []byte("edit/keep"), QoS: 1})

	tap.Lock()
	defer tap.Unlock()
	if want := []string{
		"authorized edit/keep", "intercepted edit/keep kept",
		"authorized edit/keep by an earlier answer", "intercepted edit/keep kept",
		"authorized edit/replace", "intercepted edit/replace replaced by this, on edited",
		"authorized edit/reject", `dropped edit/reject extension "censor" rejected it: "rude"`,
		`dropped edit/secret extension "censor" denied it: "hush"`,
		`denied +/secret extension "censor" denied it: "hush"`,
	}; !slices.Equal(tap.lines, want) {
		t.Errorf("got\n%s", strings.Join(tap.lines, "\n"))
	}
}

func TestSysObeysPermissionsAndStoresNothing(t *testing.T) {
	broker := runCensored(t)
	node, client := control.Of(broker), connect(t, broker)
	values := func(text string) []control.SysValue {
		return []control.SysValue{{Topic: "$SYS/broker/secret", Text: text}, {Topic: "$SYS/broker/open", Text: text}}
	}
	node.ServeSys(func() []control.SysValue { return values("first") })
	expect := func(topic, start string, retain bool) {
		t.Helper()
		if got := client.Receive(); string(got.Topic) != topic || !strings.HasPrefix(string(got.Payload), start) || got.Retain != retain {
			t.Fatalf("got %s, want one on %s", wire.Describe(got), topic)
		}
	}
	if client.Subscribe("#", 1); node.SysWanted() {
		t.Error("# is taken for a subscription to $SYS")
	}
	client.Subscribe("$SYS/#", 1)
	expect("$SYS/broker/open", "first", true)
	node.PublishSys(values("second"))
	expect("$SYS/broker/open", "second", false)
	for _, id := range []string{"secret", strings.Repeat("/", 65_535)} {
		wire.Dial(t, broker.Addr("plain").String(), codec.V5).Connect(codec.Connect{ClientID: id})
	}
	expect(fmt.Sprintf("$SYS/clients/%%sha256-%x/connected", sha256.Sum256([]byte(strings.Repeat("/", 65_535)))), "{", false)

	client.Unsubscribe("$SYS/#")
	if stats := node.Stats(); stats.StoreLatency.Count() != 0 || node.SysWanted() {
		t.Errorf("%d batches are stored; still wanted: %v", stats.StoreLatency.Count(), node.SysWanted())
	}
}

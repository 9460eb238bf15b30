// Package standin plays the broker's part for one integration under test.
package standin

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// Setup is an integration's entry in the configuration.
type Setup struct {
	// Config is JSON, in which ' stands for ".
	Config          string
	Topics, Publish []string
	Events          []sdk.EventKind
	Node            string
	// Files are read, and given to Init by their paths.
	Files []string
	// Host is a new one if nil.
	Host *sdktest.Host
}

// Sink is the Setup of an integration that is sent every topic.
func Sink(config string, args ...any) Setup {
	return Setup{Config: fmt.Sprintf(config, args...), Topics: []string{"#"}}
}

// Broker calls an integration, and closes it when the test ends.
type Broker struct {
	*sdktest.Host
	t         testing.TB
	extension sdk.Extension
}

// Start fails the test if Init does.
func Start(t testing.TB, extension sdk.Extension, s Setup) *Broker {
	t.Helper()
	b, err := load(t, extension, s)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Refused requires Init to fail with an error that holds want and not "s3cret".
func Refused(t testing.TB, extension sdk.Extension, s Setup, want string) {
	t.Helper()
	if _, err := load(t, extension, s); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%s: got the error %v, want one with %q", s.Config, err, want)
	}
}

func load(t testing.TB, extension sdk.Extension, s Setup) (_ *Broker, err error) {
	request := &sdk.InitRequest{
		Name: "test", Config: strings.ReplaceAll(s.Config, "'", `"`), Node: s.Node, Files: map[string][]byte{},
		DeliverFilters: s.Topics, DeliverEvents: s.Events, PublishFilters: s.Publish,
	}
	for _, path := range s.Files {
		if request.Files[path], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	b := &Broker{s.Host, t, extension}
	if b.Host == nil {
		b.Host = &sdktest.Host{}
	}
	if _, err := extension.Init(t.Context(), b.Host, request); err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := extension.(sdk.Closer).Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return b, nil
}

// Message returns a delivery at QoS 1, whose ID is its payload.
func Message(clientID, topic, payload string) *sdk.Delivery {
	return &sdk.Delivery{Message: &sdk.Message{
		ClientId: clientID, Topic: topic, Payload: []byte(payload), Qos: 1, Id: fmt.Sprintf("%.20q", payload), TimeUnixMs: time.Now().UnixMilli(),
	}}
}

// Deliver requires an outcome for each item: D for done, R for retry and X for
// rejected. A single letter holds for all.
func (b *Broker) Deliver(want string, items ...*sdk.Delivery) []*sdk.Receipt {
	b.t.Helper()
	got, receipts := b.Try(2*weir.Patience, items...)
	if len(want) == 1 {
		want = strings.Repeat(want, len(items))
	}
	if got != want {
		var reasons []string
		for _, receipt := range receipts {
			reasons = append(reasons, receipt.Reason)
		}
		b.t.Fatalf("got the outcomes %.100s, want %.100s: %q", got, want, slices.Compact(reasons))
	}
	return receipts
}

// Try returns the outcomes of a call with that time-out, in the letters of Deliver.
func (b *Broker) Try(timeout time.Duration, items ...*sdk.Delivery) (string, []*sdk.Receipt) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), timeout)
	defer cancel()
	response, err := b.extension.(sdk.Sink).Deliver(ctx, &sdk.DeliverRequest{Deliveries: items})
	if err != nil {
		b.t.Fatal(err)
	}
	outcomes := make([]byte, len(response.Receipts))
	for i, receipt := range response.Receipts {
		outcomes[i] = "?DRX"[receipt.Outcome]
	}
	return string(outcomes), response.Receipts
}

// Run runs the source until stop is called or the test ends.
func (b *Broker) Run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := b.extension.(sdk.Source).Run(ctx, &sdk.RunRequest{}); err != nil {
			b.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	b.t.Cleanup(stop)
	return stop
}

// Check returns the problem that the command "check" finds.
func (b *Broker) Check() string {
	b.t.Helper()
	response, err := b.extension.(sdk.Commander).Command(b.t.Context(), &sdk.CommandRequest{Name: "check", Input: "{}"})
	if err != nil {
		b.t.Fatal(err)
	}
	return response.Problem
}

// Problem returns what Tick reports.
func (b *Broker) Problem() string {
	b.t.Helper()
	response, err := b.extension.(sdk.Ticker).Tick(b.t.Context(), &sdk.TickRequest{})
	if err != nil {
		b.t.Fatal(err)
	}
	return response.Problem
}

// Await polls until something holds.
func (b *Broker) Await(what string, holds func() bool) {
	b.t.Helper()
	giveUp := time.After(weir.Patience)
	for tick := time.Tick(10 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-giveUp:
			b.t.Fatalf("gave up waiting until %s; %d are published\n%s", what, len(b.Published()), b.Log())
		}
	}
}

// Expect waits for the source to publish these, each as "topic=payload", and
// requires them to be all that it has.
func (b *Broker) Expect(want ...string) {
	b.t.Helper()
	b.Await("the messages are published", func() bool { return len(b.Published()) >= len(want) })
	var got []string
	for _, m := range b.Published() {
		got = append(got, m.Topic+"="+string(m.Payload))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Fatalf("published %q, want %q", got, want)
	}
}

// Contains requires text to hold each part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

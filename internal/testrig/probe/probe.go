// Package probe is an extension for tests. It has every hook, shows what reached
// it, and misbehaves when a request names a way to. It builds for every runtime.
package probe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Version is what Init declares. $PROBE_VERSION sets it in ServeIfPlugin.
var Version = "1.0"

// Config is the probe's configuration.
type Config struct {
	// Hooks are declared by name. Empty: AUTHENTICATE.
	Hooks []string `json:"hooks"`
	// OnInit and OnClose name a way to misbehave.
	OnInit  string `json:"on_init"`
	OnClose string `json:"on_close"`
}

// Probe is the extension.
type Probe struct {
	host   sdk.Host
	config Config
}

// Init logs a digest of each file.
func (p *Probe) Init(ctx context.Context, host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	p.host = host
	if err := sdk.DecodeConfig(r.Config, &p.config); err != nil {
		return nil, err
	}
	host.Logger().Info("probe started", "name", r.Name, "pid", os.Getpid(), "version", Version)
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		host.Logger().Info("probe got a file", "name", name, "sha256", Digest(r.Files[name]))
	}
	declared := &sdk.InitResponse{Version: Version}
	if len(p.config.Hooks) == 0 {
		declared.Hooks = []sdk.Hook{sdk.Hook_AUTHENTICATE}
	}
	for _, name := range p.config.Hooks {
		hook := sdk.Hook(sdk.Hook_value[name])
		switch declared.Hooks = append(declared.Hooks, hook); hook {
		case sdk.Hook_INTERCEPT:
			declared.InterceptFilters = []string{"probe/#"}
		case sdk.Hook_DELIVER:
			declared.DeliverFilters = []string{"probe/#"}
		case sdk.Hook_COMMAND:
			declared.Commands = commands
		}
	}
	return declared, p.misbehave(ctx, p.config.OnInit)
}

// Digest is the SHA-256 of data in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// misbehave does nothing for a word that it does not know.
func (p *Probe) misbehave(ctx context.Context, how string) error {
	switch how {
	case "error":
		return errors.New("the probe failed, as asked")
	case "panic":
		panic("the probe panicked, as asked")
	case "wait":
		p.host.Logger().Info("probe waits")
		<-ctx.Done()
		p.host.Logger().Info("probe stopped waiting")
		return ctx.Err()
	case "hang":
		p.host.Logger().Info("probe hangs")
		time.Sleep(time.Hour)
	case "exit":
		fmt.Fprint(os.Stderr, "the probe's last words")
		os.Exit(3)
	case "crash":
		go panic("the probe crashed, as asked")
		time.Sleep(time.Hour)
	case "print":
		fmt.Println("a line on stdout")
		fmt.Fprintln(os.Stderr, "a line on stderr")
	}
	return nil
}

// Close logs that it was called.
func (p *Probe) Close(ctx context.Context) error {
	p.host.Logger().Info("probe closed")
	return p.misbehave(ctx, p.config.OnClose)
}

// Authenticate misbehaves as the user name says. It allows the password "secret",
// and challenges the method "riddle", whose answer is "42". For the method "echo"
// it returns the request, encoded.
func (p *Probe) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	if err := p.misbehave(ctx, r.GetClient().GetUsername()); err != nil {
		return nil, err
	}
	switch {
	case r.AuthMethod == "echo":
		encoded, err := r.MarshalVT()
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, AuthData: encoded, Grant: &sdk.Grant{Publish: &sdk.TopicRules{}}}, err
	case r.AuthMethod == "riddle" && r.Step == 0:
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_CHALLENGE, AuthData: []byte("6*7?"), State: []byte("42")}, nil
	case r.AuthMethod == "riddle" && r.Step == 1 && len(r.State) > 0 && string(r.AuthData) == string(r.State), string(r.Password) == "secret":
		grant := &sdk.Grant{Identity: r.GetClient().GetUsername(), Attributes: map[string]string{"version": Version, "site": "north"}}
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, Grant: grant}, nil
	}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY, Reason: "wrong password"}, nil
}

// Authorize misbehaves as the topic says, and else allows a client its own topic.
func (p *Probe) Authorize(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	if r.Topic == r.GetClient().GetId() {
		return &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW, CacheMs: new(uint32(0))}, nil
	}
	return &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: r.Topic}, p.misbehave(ctx, r.Topic)
}

// Intercept misbehaves as a topic says, and else puts "!" after each payload.
func (p *Probe) Intercept(ctx context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	response := &sdk.InterceptResponse{}
	for _, m := range r.Messages {
		if err := p.misbehave(ctx, m.Topic); err != nil {
			return nil, err
		}
		changed := m.CloneVT()
		changed.Payload = append(changed.Payload, '!')
		response.Results = append(response.Results, &sdk.Interception{Outcome: sdk.Interception_REPLACE, Replacement: changed})
	}
	return response, nil
}

// Deliver misbehaves as a topic says, and else gives each item's ID as its reason.
func (p *Probe) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	response := &sdk.DeliverResponse{}
	for _, d := range r.Deliveries {
		if err := p.misbehave(ctx, d.Message.GetTopic()); err != nil {
			return nil, err
		}
		response.Receipts = append(response.Receipts, &sdk.Receipt{Outcome: sdk.Receipt_DONE, Reason: cmp.Or(d.Message.GetId(), d.Event.GetId())})
	}
	return response, nil
}

// Run publishes its epoch, and logs when it has stopped.
func (p *Probe) Run(ctx context.Context, r *sdk.RunRequest) (*sdk.RunResponse, error) {
	message := &sdk.Message{Topic: "probe/epoch", Payload: fmt.Append(nil, r.LeaseEpoch)}
	if _, err := p.host.Publish(ctx, &sdk.PublishRequest{Messages: []*sdk.Message{message}}); err != nil && ctx.Err() == nil {
		return nil, err
	}
	<-ctx.Done()
	p.host.Logger().Info("probe stopped running")
	return &sdk.RunResponse{}, nil
}

// Tick reports the value of the key "problem" as its health.
func (p *Probe) Tick(ctx context.Context, _ *sdk.TickRequest) (*sdk.TickResponse, error) {
	found, err := p.host.Get(ctx, &sdk.GetRequest{Space: sdk.Space_REPLICATED, Key: "problem"})
	return &sdk.TickResponse{Problem: string(found.GetEntry().GetValue())}, err
}

// Package mqtt is the integration that bridges Weir and another MQTT broker, both
// ways.
//
// It uses Paho's packets but not its clients. Those neither keep pipelined
// messages in order across a reconnect, nor say which of them arrived.
package mqtt

import (
	"context"
	"fmt"

	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/sdk"
)

// New returns the integration, to be configured by Init.
func New() sdk.Extension { return &bridge{} }

type bridge struct {
	config config
	dialer dialer
	host   sdk.Host
	memory memory
	source relay.Source
	sender sender
	echoes echoes
	// out and in are one line on a lone node, as many services allow a login only
	// one client ID. In a cluster each node sends on a line of its own.
	out, in *line
}

func (b *bridge) Init(_ context.Context, host sdk.Host, init *sdk.InitRequest) (_ *sdk.InitResponse, err error) {
	if b.config, err = readConfig(init); err != nil {
		return nil, err
	}
	receives := len(b.config.In) > 0
	declared, err := relay.Declare(init, receives)
	if err != nil {
		return nil, err
	}
	declared.RunOnOneNode = receives
	if b.dialer, err = newDialer(b.config, init.Files); err != nil {
		return nil, err
	}
	b.host, b.source.Host = host, host
	b.memory = memory{host: host, upstream: b.dialer.address, configuredID: b.config.ClientID}
	b.sender = sender{bridge: b, turn: newLock(), window: 1, suspects: map[string]int{}}
	b.in = &line{bridge: b, lock: newLock(), persistent: receives}
	if b.out = b.in; init.Node != "" {
		b.out = &line{bridge: b, lock: newLock(), suffix: "-" + init.Node}
	}
	return declared, nil
}

func (b *bridge) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	return relay.Deliver(ctx, r, b.sender.deliver)
}

func (b *bridge) Run(ctx context.Context, _ *sdk.RunRequest) (*sdk.RunResponse, error) {
	return b.source.Run(ctx, b.receive)
}

func (b *bridge) Tick(context.Context, *sdk.TickRequest) (*sdk.TickResponse, error) {
	return b.source.Tick()
}

func (b *bridge) Command(ctx context.Context, _ *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	return relay.Check(ctx, b.probe)
}

// probe never uses the bridge's own client ID, which would cut off a running one.
func (b *bridge) probe(ctx context.Context) (string, error) {
	for _, l := range []*line{b.out, b.in} {
		if c := l.current.Load(); c != nil && c.alive() {
			return fmt.Sprintf("connected with MQTT %s as %s", c.version, c.clientID), nil
		}
	}
	id := randomID()
	if b.config.ClientID != "" {
		id = b.config.ClientID + "-check"
	}
	c, err := b.connect(ctx, id, false)
	if err != nil {
		return "", fmt.Errorf("as the client %s: %w", id, err)
	}
	c.disconnect()
	return fmt.Sprintf("logged in with MQTT %s as %s", c.version, id), nil
}

func (b *bridge) Close(context.Context) error {
	for _, l := range []*line{b.out, b.in} {
		if c := l.current.Load(); c != nil {
			c.disconnect()
		}
	}
	return nil
}

package simulation

import (
	"context"
	"math"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

// configs returns new versions of a node's extensions.
func (w *world) configs(n *node) map[string]extension.Config {
	configs := map[string]extension.Config{}
	w.note(func() {
		for _, p := range w.parts {
			if p.configure != nil {
				p.configure(n, configs)
			}
		}
	})
	return configs
}

// newGate lets in whom the guard passes on, so a failure that counted as a pass would show.
func (w *world) newGate(n *node) *access.Gate {
	policy := access.Policy{Anonymous: true}
	if _, guarded := w.configs(n)[guardName]; guarded {
		policy.Chain = []string{guardName}
	}
	return access.NewGate(access.Config{
		Listeners: map[string]access.Policy{"mqtt": policy}, Applications: []string{fleet.Applications},
	}, n.extensions)
}

// load does what the program does at its start and at a reload.
func (w *world) load(n *node, e *engine.Engine, withBroken bool) error {
	if err := n.loading.Take(n.alive); err != nil {
		return err
	}
	defer n.loading.Give()
	configs := w.configs(n)
	if withBroken {
		configs["broken"] = extension.Config{New: func() sdk.Extension { return unloadable{} }}
	}
	if err := n.extensions.Apply(n.alive, configs, services{e}); err != nil {
		return err
	}
	return e.SyncIntegrations(n.alive)
}

// reload passes over a node that does not serve.
func (w *world) reload(n *node, withBroken bool) {
	if e := n.engine.Load(); e != nil && w.load(n, e, withBroken) == nil && withBroken {
		w.t.Error("Closed: a reload has succeeded with an extension that failed to load")
	}
}

type unloadable struct{}

func (unloadable) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return nil, errFlaky
}

// services are an engine as extensions see it.
type services struct{ *engine.Engine }

func (s services) Publish(ctx context.Context, origin string, messages []*sdk.Message) (err error) {
	converted := make([]message.Message, len(messages))
	for i, m := range messages {
		if converted[i], err = message.FromSDK(m, math.MaxUint8, math.MaxUint16); err != nil {
			return err
		}
	}
	return s.Engine.Publish(ctx, origin, converted)
}

func describe(m *sdk.Message) fleet.Message {
	return fleet.Describe(&codec.Publish{Topic: []byte(m.Topic), Payload: m.Payload, QoS: byte(m.Qos)})
}

func forSDK(p *codec.Publish) *sdk.Message {
	return &sdk.Message{Topic: string(p.Topic), Payload: p.Payload, Qos: uint32(p.QoS)}
}

package api

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/weirmq/weir/internal/control"
)

type node struct {
	Name        string     `json:"name"`
	Version     string     `json:"version"`
	Started     time.Time  `json:"started"`
	Ready       bool       `json:"ready" doc:"What its /readyz says."`
	Problem     string     `json:"problem,omitempty" doc:"Why it is not ready."`
	Draining    bool       `json:"draining"`
	Drain       *nodeDrain `json:"drain,omitempty" doc:"Absent unless it is draining. It is drained once it has no connections."`
	Connections int64      `json:"connections"`
	Sessions    int64      `json:"sessions" doc:"In a cluster, an offline session is on no node."`
	Partitions  []int      `json:"partitions" nullable:"false" doc:"The partitions of the log that it dispatches."`
	Cores       int        `json:"cores" doc:"How many it may use."`
	CPU         float64    `json:"busy_cores" doc:"The cores that it has lately kept busy, without its extensions' processes."`
	MemoryBytes int64      `json:"memory_bytes" doc:"What is resident, without its extensions' processes."`
}

type nodeDrain struct {
	Rate         int       `json:"rate" doc:"The clients that it disconnects in a second."`
	Started      time.Time `json:"started"`
	Disconnected int64     `json:"disconnected"`
}

// NodeName is the input of a route about one node.
type NodeName struct {
	Name string `path:"name" maxLength:"256" doc:"The node's name."`
}

// usualDrainRate is also the default in drainRequest's tag.
const usualDrainRate = 100

type drainRequest struct {
	Rate int `json:"rate,omitempty" minimum:"1" maximum:"100000" default:"100" doc:"How many clients to disconnect in a second."`
}

func (a *api) addNodes() {
	started, load := time.Now().UTC(), &loadMeter{}
	describe := func(ctx context.Context, _ none) (node, error) {
		n := node{Name: a.Broker.NodeName(), Version: a.Version, Started: started, Cores: runtime.GOMAXPROCS(0)}
		n.CPU, n.MemoryBytes = load.measure(ctx)
		stats, state, problem := a.Broker.Stats(), a.Broker.NodeState(), a.Broker.Ready()
		n.Connections, n.Sessions, n.Partitions = stats.Connections, stats.Sessions, append([]int{}, state.Partitions...)
		if n.Ready = problem == nil; !n.Ready {
			n.Problem = problem.Error()
		}
		if d := state.Drain; d.Rate > 0 {
			n.Draining, n.Drain = true, &nodeDrain{d.Rate, d.Started.UTC(), d.Disconnected}
		}
		return n, nil
	}
	list := everyNode(a, "nodes.list", describe)
	drain := everyNode(a, "nodes.drain", func(ctx context.Context, r drainRequest) (node, error) {
		a.Broker.DrainNode(r.Rate)
		return describe(ctx, none{})
	})

	answer(a, route{
		At: "GET /nodes", Command: "nodes list", Summary: "List the nodes, with their health and load",
		Columns: "name version started ready draining connections sessions partitions busy_cores memory_bytes problem",
	}, func(ctx context.Context, _ *none) (page[node], error) {
		nodes, err := list(ctx, none{})
		return lacking(pageOf(nodes.values(), "", same), nodes), err
	})
	answer(a, route{At: "GET /nodes/{name}", Command: "nodes get", Summary: "Show one node, and how far its drain has come"},
		func(ctx context.Context, in *NodeName) (node, error) { return in.only(list(ctx, none{}, in.Name)) })
	answer(a, route{At: "POST /nodes/{name}/drain", Command: "nodes drain", Summary: "Make a node unready, and move its clients away at a steady rate, until it is resumed or restarted"},
		func(ctx context.Context, in *struct {
			NodeName
			Body *drainRequest
		},
		) (node, error) {
			asked := *cmp.Or(in.Body, &drainRequest{usualDrainRate})
			callerOf(ctx).detail = fmt.Sprintf("%d a second", asked.Rate)
			return in.only(drain(ctx, asked, in.Name))
		})
	answer(a, route{At: "DELETE /nodes/{name}/drain", Command: "nodes resume", Summary: "End a drain, so that the node takes clients again"},
		func(ctx context.Context, in *NodeName) (node, error) {
			return in.only(drain(ctx, drainRequest{}, in.Name))
		})
}

// only returns the answer of the one node that was asked.
func (n NodeName) only(answers gathered[node], err error) (node, error) {
	switch {
	case err != nil:
		return node{}, fmt.Errorf("node %q did not answer: %w", n.Name, err)
	case len(answers.parts) == 0:
		return node{}, fmt.Errorf("node %q: %w", n.Name, control.ErrNotFound)
	}
	return answers.parts[0].Value, nil
}

package cluster

import (
	"context"
	"fmt"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
)

const (
	// mostNodes is as many as a partition can tell the repeated appends of.
	mostNodes = dispatch.RememberedWriters
	// roomLeases is time enough to declare every silent member dead.
	roomLeases = 3
)

// AwaitRoom fails if this node, which has joined and must be running, is one too
// many. It first waits for the dead to be buried: after a crash of every node,
// only a newcomer can do that.
func (m *Members) AwaitRoom(ctx context.Context) error {
	for range roomLeases * beatsPerLease {
		if m.Count() <= mostNodes {
			return nil
		}
		if err := flow.Sleep(ctx, m.lease/beatsPerLease); err != nil {
			return err
		}
	}
	return fmt.Errorf("it is full, at %d nodes; stop another first, and run fewer and larger ones", mostNodes)
}

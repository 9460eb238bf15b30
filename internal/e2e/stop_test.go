//go:build unix

package e2e

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestSIGTERMTellsClientsAndKeepsTheState(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	subscriber := resume(t, b.Addr("mqtt"), "subscriber", false)
	subscriber.Subscribe("news/#", 1)
	publisher := connect(t, b.Addr("mqtt"))
	publisher.Publish(message("news/0", "acknowledged", false))
	subscriber.Receive()
	leave(subscriber)
	publisher.Publish(message("news/1", "waiting", false))
	publisher.Publish(message("state", "on", true))
	old := wire.Dial(t, b.Addr("mqtt"), codec.V311)
	old.Connect(codec.Connect{CleanStart: true})
	wire.Dial(t, b.Addr("mqtt"), codec.V5) // A silent socket must not hold up the stop.

	b.Stop()
	publisher.ExpectDisconnect(codec.ServerShuttingDown)
	old.ExpectClosed()

	b.Restart()
	subscriber = resume(t, b.Addr("mqtt"), "subscriber", true)
	expectMessage(t, subscriber, message("news/1", "waiting", false))
	publisher = connect(t, b.Addr("mqtt"))
	publisher.Publish(message("news/2", "live", false))
	expectMessage(t, subscriber, message("news/2", "live", false))
	publisher.Subscribe("state", 1)
	expectMessage(t, publisher, message("state", "on", true))
}

package conformance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// block returns how many connections that has closed.
func (b *broker) block(block control.Block) int64 {
	b.t.Helper()
	block, err := b.engine[0].Block(b.t.Context(), block)
	b.must("block", err)
	return b.enforce(block)
}

func (b *broker) enforce(block control.Block) int64 {
	b.t.Helper()
	var total atomic.Int64
	b.must("enforce", b.engine.each(func(e *engine.Engine) error {
		closed, err := e.EnforceBlocks(b.t.Context(), block.Kind, block.Value)
		total.Add(closed)
		return err
	}))
	return total.Load()
}

func (b *broker) expectBlocks(want int) {
	b.t.Helper()
	var got []control.Block
	b.must("list", b.engine[0].Blocks(b.t.Context(), "", "", func(block control.Block) bool { got = append(got, block); return true }))
	if len(got) != want {
		b.t.Fatalf("the blocks are %+v, want %d", got, want)
	}
}

func TestBlockDisconnectsAndRefusesBeforeAnyAuthenticator(t *testing.T) {
	each(t, map[string]control.Block{
		"client ID":         {Kind: control.BlockClientID, Value: "pump/7"},
		"user name":         {Kind: control.BlockUsername, Value: "mallory"},
		"client ID pattern": {Kind: control.BlockClientIDPattern, Value: "pu*7"},
		"user name pattern": {Kind: control.BlockUsernamePattern, Value: "*llo*"},
	}, func(t *testing.T, block control.Block) {
		var asked atomic.Int64
		b := startWith(t, setup{authenticator: func(context.Context, *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
			asked.Add(1)
			return allow(nil)
		}})
		watcher, c := b.watchWills(), b.connect(v5, "pump/7", user("mallory"), willOf(lastWords()))
		if closed := b.block(block); closed != 1 {
			t.Errorf("%d connections were closed", closed)
		}
		c.ExpectDisconnect(codec.NotAuthorized)
		watcher.expectQuiet()

		b.crash()
		before := asked.Load()
		b.expectRefused(codec.Banned, hello(v5, "pump/7", user("mallory")))
		b.expectRefused(codec.NotAuthorized, hello(v311, "pump/7", user("mallory")))
		if asked.Load() != before {
			t.Error("the authenticator was asked about a blocked client")
		}
		b.must("unblock", b.engine[0].Unblock(t.Context(), block.Kind, block.Value))
		b.enforce(block)
		b.connect(v5, "pump/7", user("mallory"))
	})
}

func TestBlockedRangeGoesByTheAddressBehindAProxy(t *testing.T) {
	b := start(t)
	from := func(address string) *client {
		c := b.dialOver(overProxy, v5)
		c.SendRaw([]byte("PROXY TCP4 " + address + " 192.0.2.2 1234 1883\r\n"))
		return c
	}
	inside, outside := from("198.51.100.9").login("inside"), from("198.51.101.9").login("outside")
	b.block(control.Block{Kind: control.BlockAddress, Value: "198.51.100.77/24"})
	inside.ExpectDisconnect(codec.NotAuthorized)
	outside.Ping()
	again := from("198.51.100.10")
	again.Send(hello(v5, "renamed"))
	again.expectRefusal(codec.Banned)
}

func TestBlockedUserNameCoversTheIdentity(t *testing.T) {
	b := startWith(t, setup{authenticator: func(context.Context, *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
		return allow(&sdk.Grant{Identity: "mallory"})
	}})
	c := b.connect(v5, "one", user("anything"))
	b.block(control.Block{Kind: control.BlockUsername, Value: "mallory"})
	c.ExpectDisconnect(codec.NotAuthorized)
	b.expectRefused(codec.Banned, hello(v5, "two", user("other")))
}

func TestBlockIsReplacedAndExpires(t *testing.T) {
	b := start(t)
	block := control.Block{Kind: control.BlockClientID, Value: "pump"}
	b.block(block)
	block.Expires = b.now().Add(time.Hour)
	b.block(block)
	b.expectBlocks(1)
	b.advance(time.Hour - time.Second)
	b.expectRefused(codec.Banned, hello(v5, "pump"))
	b.advance(time.Second)
	b.connect(v5, "pump")
	b.expectBlocks(0)
	if err := b.engine[0].Unblock(t.Context(), block.Kind, block.Value); !errors.Is(err, control.ErrNotFound) {
		t.Errorf("lifting a block that has expired gives %v", err)
	}
}

package host_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk/sdktest"
)

// testFailures needs the broker, which is what guards a builtin extension.
func (r runtimeUnderTest) testFailures(t *testing.T) {
	recorder := &sdktest.Host{}
	broker, err := core.New(t.Context(), core.Options{
		DataDir: t.TempDir(), Logger: recorder.Logger(),
		Listeners:  []core.Listener{{Name: "plain", Type: "tcp", Address: "127.0.0.1:0"}},
		Auth:       core.Auth{Chain: []string{"probe"}},
		Extensions: map[string]core.Extension{"probe": {New: r.new, Timeout: 500 * time.Millisecond}},
	})
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- broker.Run(ctx) }()
	defer func() {
		stop()
		<-stopped
	}()

	connect := func(username string) codec.Reason {
		client := wire.Dial(t, broker.Addr("plain").String(), codec.V5)
		defer client.Close()
		client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, HasUsername: true, Username: username, HasPassword: true, Password: []byte("secret")})
		return wire.Expect[*codec.Connack](client).Reason
	}
	for _, failure := range []string{"error", "panic", "hang"} {
		same(t, connect(failure), codec.ServerUnavailable)
		// On a busy machine even a good call may be late.
		eventually(t, func() bool { return connect("alice") == codec.Success })
	}
	eventually(t, func() bool {
		return connect("panic") == codec.ServerUnavailable && strings.Contains(recorder.Log(), "the extension panicked")
	})
}

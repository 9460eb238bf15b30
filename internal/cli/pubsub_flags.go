package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/pubsub"
)

// defaultBroker is where `weir serve` listens unless it is configured.
const defaultBroker = "127.0.0.1:1883"

var protocols = map[string]codec.Version{"3.1": codec.V31, "3.1.1": codec.V311, "5": codec.V5, "5.0": codec.V5}

// clientFlags are what `weir pub` and `weir sub` share.
type clientFlags struct {
	url, protocol, id                string
	username, password, passwordFile string
	tls                              bench.TLSOptions
	qos                              uint8
}

func (f *clientFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.url, "url", "mqtt://"+defaultBroker, "the broker: mqtt://, mqtts://, ws:// or wss://")
	flags.StringVar(&f.protocol, "protocol", "5", "MQTT version: 3.1, 3.1.1 or 5")
	flags.StringVarP(&f.id, "client-id", "i", "", "the client ID (default a random one); it replaces a session of that ID")
	flags.StringVarP(&f.username, "username", "u", "", "the user name")
	flags.StringVarP(&f.password, "password", "P", "", "the password, which other users of this machine can see")
	flags.StringVar(&f.passwordFile, "password-file", "", "read the password from this `file`")
	flags.Uint8VarP(&f.qos, "qos", "q", 1, "the QoS `level`: 0, 1 or 2")
	addTLSFlags(flags, &f.tls)
	command.MarkFlagsMutuallyExclusive("password", "password-file")
	command.ValidArgsFunction = cobra.NoFileCompletions
}

func (f *clientFlags) connect(ctx context.Context) (*pubsub.Client, error) {
	password, err := f.readPassword()
	if err != nil {
		return nil, fmt.Errorf("--password-file: %w", err)
	}
	hello := codec.Connect{
		Version: protocols[f.protocol], ClientID: cmp.Or(f.id, "weir"+rand.Text()[:16]),
		Username: f.username, HasUsername: f.username != "", Password: password, HasPassword: len(password) > 0,
	}
	switch {
	case hello.Version == 0:
		return nil, fmt.Errorf("--protocol must be 3.1, 3.1.1 or 5, not %q", f.protocol)
	case f.qos > 2:
		return nil, fmt.Errorf("--qos must be 0, 1 or 2, not %d", f.qos)
	case hello.HasPassword && !hello.HasUsername && hello.Version != codec.V5:
		return nil, errors.New("before MQTT 5, a password needs --username")
	case max(len(f.id), len(f.username), len(password)) > math.MaxUint16:
		return nil, errors.New("a client ID, user name or password may have 65,535 bytes")
	}
	broker, err := f.tls.Target("--url", f.url)
	if err != nil {
		return nil, err
	}
	return pubsub.Connect(ctx, broker, hello)
}

func (f *clientFlags) readPassword() ([]byte, error) {
	if f.passwordFile == "" {
		return []byte(f.password), nil
	}
	file, err := os.Open(f.passwordFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	password, err := readPasswordLine(file)
	if err != nil {
		return nil, fmt.Errorf("%s must hold one line of text", f.passwordFile)
	}
	return password, nil
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

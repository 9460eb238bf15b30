package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirmq/weir/internal/bench"
)

const benchHelp = `Drive any MQTT broker through a workload, and count what its subscribers receive.

Workloads:
  fanin-q0    100 publishers to one wildcard subscriber
  fanin-q1    the same at QoS 1, persistent (the default)
  fanout-q0   one publisher to 500 subscribers
  fanout-q1   the same at QoS 1, persistent
  p2p-q1      1,000 persistent pairs, one message at a time each
  ping-q0     one pair, one message at a time
  ping-q1     the same at QoS 1, persistent
  idle        15,000 connections with a subscription each

A run that loses or reorders a message is void, and exits with an error.`

// benchOptions are the flags of `weir bench`.
type benchOptions struct {
	config       bench.Config // its workload holds only what flags have set
	passwordFile string
	json, quiet  bool
}

func newBenchCommand() *cobra.Command {
	options := &benchOptions{config: bench.NewConfig(bench.Workload{})}
	command := &cobra.Command{
		Use:   "bench [WORKLOAD]",
		Short: "Measure any MQTT broker",
		Long:  benchHelp,
		Example: `  weir bench fanout-q0
  weir bench fanin-q1 --rate 20000 --duration 10s --json
  weir bench ping-q1 --url tls://broker.example.com --username me --password-file secret.txt`,
		Args:         cobra.MaximumNArgs(1),
		ValidArgs:    bench.WorkloadNames(),
		SilenceUsage: true,
		RunE:         options.run,
	}
	options.define(command.Flags())
	command.MarkFlagsMutuallyExclusive("duration", "messages")
	command.MarkFlagsMutuallyExclusive("password", "password-file")
	return command
}

func (o *benchOptions) define(flags *pflag.FlagSet) {
	c := &o.config
	flags.SortFlags = false
	flags.StringVar(&c.URL, "url", c.URL, "the broker: tcp://, tls://, ws:// or wss://")
	flags.StringVar(&c.SubscriberURL, "subscriber-url", "", "where subscribers connect, such as another node (default: --url)")
	flags.DurationVar(&c.Duration, "duration", c.Duration, "how long to measure")
	flags.IntVar(&c.Messages, "messages", 0, "send this many from each publisher, instead of for a duration")
	flags.Float64Var(&c.Rate, "rate", 0, "messages a second from all publishers together (default: as fast as they are delivered)")
	flags.IntVar(&c.Size, "size", c.Size, "payload size in bytes")
	flags.StringVar(&c.Version, "protocol", c.Version, "MQTT version: 3.1, 3.1.1 or 5")
	flags.BoolVar(&c.Properties, "properties", false, "add MQTT 5 properties to every message")
	flags.IntVar(&c.QoS, "qos", 0, "0, 1 or 2 (default: the workload's)")
	flags.BoolVar(&c.Persistent, "persistent", false, "use persistent sessions (default: the workload's)")
	flags.IntVar(&c.Publishers, "publishers", 0, "publishing clients (default: the workload's)")
	flags.IntVar(&c.Subscribers, "subscribers", 0, "subscribing clients (default: the workload's)")
	flags.IntVar(&c.Window, "window", 0, "undelivered messages allowed to each publisher (default: the workload's)")
	flags.IntVar(&c.Topics, "topics", 0, "distinct topics to go through (default: the workload's)")
	flags.StringVar(&c.TopicPrefix, "topic-prefix", c.TopicPrefix, "first levels of every topic")
	flags.StringVar(&c.IDPrefix, "id-prefix", c.IDPrefix, "start of every client ID")
	flags.StringVar(&c.Username, "username", "", "user name of every client")
	flags.StringVar(&c.Password, "password", "", "password of every client")
	flags.StringVar(&o.passwordFile, "password-file", "", "read the password from this `file`")
	addTLSFlags(flags, &c.TLS)
	flags.DurationVar(&c.Timeout, "timeout", c.Timeout, "give up connecting after this long without an answer")
	flags.DurationVar(&c.Drain, "drain", c.Drain, "count messages as missing after this long without any arriving")
	flags.IntSliceVar(&c.BrokerPIDs, "pid", nil, "the broker's processes on this machine, to add up their CPU time and memory (Linux)")
	flags.BoolVar(&o.json, "json", false, "print the result as JSON")
	flags.BoolVar(&o.quiet, "quiet", false, "print no progress")
}

// workload is the named one, changed by the flags that were given.
func (o *benchOptions) workload(args []string, given func(flag string) bool) (bench.Workload, error) {
	name := "fanin-q1"
	if len(args) > 0 {
		name = args[0]
	}
	w, err := bench.FindWorkload(name)
	pairs := w.Shape == bench.Pairs // one count is enough for them
	if given("publishers") {
		w.Publishers = o.config.Publishers
	} else if pairs && given("subscribers") {
		w.Publishers = o.config.Subscribers
	}
	if given("subscribers") {
		w.Subscribers = o.config.Subscribers
	} else if pairs {
		w.Subscribers = w.Publishers
	}
	if given("window") {
		w.Window = o.config.Window
	}
	if given("qos") {
		w.QoS = o.config.QoS
	}
	if given("persistent") {
		w.Persistent = o.config.Persistent
	}
	return w, err
}

func (o *benchOptions) run(command *cobra.Command, args []string) (err error) {
	config := o.config
	if config.Workload, err = o.workload(args, command.Flags().Changed); err != nil {
		return err
	}
	if o.passwordFile != "" {
		password, err := os.ReadFile(o.passwordFile)
		if err != nil {
			return fmt.Errorf("--password-file: %w", err)
		}
		config.Password = strings.TrimRight(strings.TrimPrefix(string(password), "\ufeff"), "\r\n")
	}
	if !o.quiet {
		config.Progress = func(p bench.Progress) { command.PrintErrln(p) }
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait for the clean-up
	result, err := bench.Run(ctx, config)
	if err != nil {
		return err
	}
	if o.json {
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		_, err = fmt.Fprint(command.OutOrStdout(), result)
	}
	if err == nil && len(result.Void) > 0 {
		err = fmt.Errorf("the run is void: %s", strings.Join(result.Void, "; "))
	}
	return err
}

func addTLSFlags(flags *pflag.FlagSet, o *bench.TLSOptions) {
	flags.StringVar(&o.CAFile, "tls-ca", "", "trust the certificates in this PEM `file` instead of the system's")
	flags.StringVar(&o.CertFile, "tls-cert", "", "client certificate, a PEM `file`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "key of the client certificate, a PEM `file`")
	flags.StringVar(&o.ServerName, "tls-server-name", "", "name to verify instead of the URL's host")
	flags.BoolVar(&o.Insecure, "tls-insecure", false, "do not verify the broker's certificate")
}

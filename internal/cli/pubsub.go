package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/core/codec"
)

func newPubCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "pub TOPIC [PAYLOAD]", Short: "Publish a message", Args: cobra.RangeArgs(1, 2),
		Long: "Pub publishes as an MQTT client, and succeeds once the broker has acknowledged.",
		Example: `  weir pub hello/weir "it works"
  weir pub --retain lamp/state --file state.json
  weir pub --retain lamp/state ""    # clears the retained message
  weir pub cellar/temperature -- -3  # a payload that starts with a dash`,
	}
	var (
		client clientFlags
		retain = command.Flags().BoolP("retain", "r", false, "keep it for later subscribers")
		file   = command.Flags().StringP("file", "f", "", "a `file` that holds the payload, or - for standard input")
		count  = command.Flags().UintP("count", "C", 1, "how many times to send it")
	)
	client.addTo(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		message := codec.Publish{Topic: []byte(args[0]), QoS: client.qos, Retain: *retain}
		switch {
		case !codec.ValidTopic(args[0]):
			err = fmt.Errorf("%.200q is not a topic: that is 1 to 65,535 bytes of text, without + and #", args[0])
		case (len(args) == 2) == (*file != ""):
			err = errors.New(`give either a payload, which may be "", or --file`)
		case len(args) == 2:
			message.Payload = []byte(args[1])
		default:
			message.Payload, err = readPayload(*file, command.InOrStdin())
		}
		if err != nil {
			return err
		}
		if message.Size(codec.V5) > codec.MaxPacketSize {
			return errors.New("an MQTT message must be under 256 MiB")
		}
		conn, err := client.connect(command.Context())
		if err != nil {
			return err
		}
		defer conn.Close()
		for sent := uint(0); sent < *count && err == nil; sent++ {
			err = conn.Publish(message)
		}
		return err
	}
	return command
}

func readPayload(name string, from io.Reader) ([]byte, error) {
	if name != standardStream {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	return io.ReadAll(io.LimitReader(from, codec.MaxPacketSize))
}

func newSubCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "sub FILTER...", Short: "Print the messages that match a filter", Args: cobra.MinimumNArgs(1),
		Long: `Sub subscribes as an MQTT client, and prints each message's topic and payload on a
line. On a terminal, text with control characters is quoted and escaped; a pipe gets
the bytes as they are.`,
		Example: `  weir sub "hello/#"
  weir sub --count 1 --payload-only lamp/state`,
	}
	var (
		client clientFlags
		count  = command.Flags().UintP("count", "C", 0, "stop after this many messages")
		bare   = command.Flags().Bool("payload-only", false, "leave out the topics")
	)
	client.addTo(command)
	command.RunE = func(command *cobra.Command, filters []string) error {
		var subscriptions []codec.Subscription
		for _, filter := range filters {
			if !codec.ValidFilter(filter) {
				return fmt.Errorf("%.200q is not a topic filter: + and # each take a whole level, and # only the last", filter)
			}
			subscriptions = append(subscriptions, codec.Subscription{Filter: filter, QoS: client.qos})
		}
		ctx, stop := interruptible(command)
		defer stop()
		conn, err := client.connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		out := command.OutOrStdout()
		onTerminal := isTerminal(out)
		err = conn.Subscribe(subscriptions, int(*count), func(m *codec.Publish) error {
			_, err := io.WriteString(out, messageLine(m, !*bare, onTerminal))
			return err
		})
		if ctx.Err() != nil && *count == 0 {
			return nil // that is how it ends
		}
		return err
	}
	return command
}

func messageLine(m *codec.Publish, withTopic, onTerminal bool) string {
	show := func(data []byte) string {
		text := string(data)
		if onTerminal && (!utf8.Valid(data) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })) {
			return strconv.Quote(text)
		}
		return text
	}
	if withTopic {
		return show(m.Topic) + " " + show(m.Payload) + "\n"
	}
	return show(m.Payload) + "\n"
}

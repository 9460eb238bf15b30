package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirmq/weir/internal/policy"
)

func newPolicyEvalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval [FOLDER]",
		Short: "Say whether a client may publish or subscribe, and why",
		Long: `Eval decides one request by the policies in FOLDER (default: policies), and shows
each rule that was tried, with the line at which it stopped.`,
		Example: `  weir policy eval --client-id d1 --publish devices/d1/state
  weir policy eval --claims '{"site": "north"}' --subscribe 'sites/north/#'`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	question := addQuestionFlags(flags)
	asJSON := flags.Bool("json", false, "print JSON")
	fail := flags.Bool("fail", false, "exit with 1 if the request is denied")
	command.RunE = func(command *cobra.Command, args []string) error {
		q, err := question()
		if err != nil {
			return err
		}
		set, err := policy.Load(command.Context(), policyFolder(args), command.ErrOrStderr())
		if err != nil {
			return err
		}
		explanation, err := set.Explain(command.Context(), q)
		if err != nil {
			return err
		}
		if *asJSON {
			_, err = fmt.Fprintln(command.OutOrStdout(), explanation.JSON)
		} else {
			err = explanation.Print(command.OutOrStdout())
		}
		if *fail && !explanation.Allowed {
			return errors.New("the request is denied")
		}
		return err
	}
	return command
}

// addQuestionFlags returns a function that puts the flags' values together.
func addQuestionFlags(flags *pflag.FlagSet) func() (policy.Question, error) {
	var edits []func(policy.Question) error
	add := func(name, usage string, edit func(q policy.Question, value string) error) {
		flags.Func(name, usage, func(value string) error {
			edits = append(edits, func(q policy.Question) error {
				if err := edit(q, value); err != nil {
					return fmt.Errorf("--%s: %w", name, err)
				}
				return nil
			})
			return nil
		})
	}
	for _, action := range []string{"publish", "subscribe"} {
		add(action, "ask to "+action+" to this `topic`", func(q policy.Question, topic string) error {
			q["action"], q["topic"] = action, topic
			return nil
		})
	}
	qos := flags.Int("qos", 0, "the QoS")
	retain := flags.Bool("retain", false, "the message is retained")
	for _, f := range []struct{ flag, field, usage string }{
		{"client-id", "id", "the client `ID`"},
		{"username", "username", "the user `name`"},
		{"identity", "identity", "the `name` that the authenticator gives (default: the user name, or else the CN)"},
		{"type", "type", "the client's `type`: DEVICE (default) or APPLICATION"},
		{"ip", "ip", "the client's `address`"},
		{"listener", "listener", "the listener's `name`"},
	} {
		add(f.flag, f.usage, func(q policy.Question, value string) error {
			q.Within("client")[f.field] = value
			return nil
		})
	}
	add("cert", "a PEM `file` with the client's certificate, then its issuers", func(q policy.Question, file string) (err error) {
		q.Within("client")["cert"], err = policy.ReadCertificate(file)
		return err
	})
	add("claims", "a token's claims, as a `JSON` object", func(q policy.Question, text string) (err error) {
		q.Within("client")["claims"], err = policy.ParseObject(text)
		return err
	})
	add("attribute", "an attribute as `NAME=VALUE`; may be repeated", func(q policy.Question, pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not NAME=VALUE", pair)
		}
		q.Within("client").Within("attributes")[name] = value
		return nil
	})
	file := flags.String("input", "", "a JSON `file` with the policy's input, which the other flags amend")

	return func() (q policy.Question, err error) {
		if publish, subscribe := flags.Changed("publish"), flags.Changed("subscribe"); publish == subscribe && (publish || *file == "") {
			return nil, errors.New("give either --publish TOPIC or --subscribe FILTER")
		}
		if q = (policy.Question{}); *file != "" {
			if q, err = policy.ReadQuestion(*file); err != nil {
				return nil, err
			}
		}
		for name, value := range map[string]any{"qos": *qos, "retain": *retain} {
			if flags.Changed(name) {
				q[name] = value
			}
		}
		for _, edit := range edits {
			err = errors.Join(err, edit(q))
		}
		return q, err
	}
}

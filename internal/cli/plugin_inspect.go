package cli

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/plugintest"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/native"
)

func newPluginInspectCommand(bundled config.Bundled) *cobra.Command {
	var settings, from string
	command := &cobra.Command{
		Use:   "inspect EXTENSION [-- ARGUMENT...]",
		Short: "Show an extension's hooks, commands and versions",
		Long: "Show an extension's hooks, commands and versions. It starts the extension, which declares\n" +
			"them in Init and may need a configuration for that.\n" + subjectHelp,
		Example: "  weir plugin inspect auth.wasm\n  weir plugin inspect ./my-plugin --config '{users: {alice: secret}}'",
		RunE: func(command *cobra.Command, args []string) error {
			args, programArgs := splitAtDash(command, args)
			if len(args) != 1 {
				return errors.New("name one extension, like: weir plugin inspect auth.wasm")
			}
			subject, err := findSubject(bundled, args[0], programArgs)
			setup := &plugintest.File{}
			if err == nil && from != "" {
				setup, err = plugintest.Read(from)
			}
			if err == nil && settings != "" {
				err = setup.SetConfig("--config", settings)
			}
			if err != nil {
				return err
			}
			table := facts{tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)}
			defer table.Flush()
			declared, err := setup.Declared(command.Context(), subject.Subject)
			table.addCode(subject, declared != nil)
			if declared != nil {
				table.addDeclared(declared)
			} else if settings+from == "" {
				return fmt.Errorf("%w\nif it needs a configuration, give one with --config or --from", err)
			}
			return err
		},
	}
	command.Flags().StringVar(&settings, "config", "", "the extension's config, as YAML or JSON `text`")
	command.Flags().StringVar(&from, "from", "", "take the config, files and HTTP answers from this `file` of tests")
	return command
}

type facts struct{ *tabwriter.Writer }

// add leaves out an empty value, and quotes one that would upset a terminal.
func (f facts) add(name, value string) {
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		value = fmt.Sprintf("%q", value)
	}
	if value != "" {
		fmt.Fprintf(f, "%s\t%s\n", name, value)
	}
}

func (f facts) addCode(subject pluginSubject, started bool) {
	if subject.Bundled {
		f.add("runtime", "bundled with weir "+buildVersion())
		return
	}
	code, err := os.ReadFile(subject.file)
	if err != nil {
		return
	}
	if subject.wasm {
		f.add("runtime", "wasm")
		f.add("abi", cmp.Or(strings.Join(abiMarkers(code), "; "), "none"))
	} else if started {
		f.add("runtime", "process")
		f.add("protocol", fmt.Sprint(native.Version))
	}
	f.add("sha256", fmt.Sprintf("%x", sha256.Sum256(code)))
}

func (f facts) addDeclared(d *sdk.InitResponse) {
	f.add("contract", "weir.sdk.v1")
	f.add("version", cmp.Or(d.Version, "none declared"))
	f.add("hooks", cmp.Or(commaList(d.Hooks), "none"))
	f.add("intercepts", commaList(d.InterceptFilters))
	f.add("takes topics", commaList(d.DeliverFilters))
	f.add("takes events", commaList(d.DeliverEvents))
	if d.RunOnOneNode {
		f.add("runs", "on one node at a time")
	}
	if d.TickIntervalMs > 0 {
		f.add("ticks", fmt.Sprint("every ", time.Duration(d.TickIntervalMs)*time.Millisecond))
	}
	for _, c := range d.Commands {
		name := c.GetName()
		if c.GetReadOnly() {
			name += " (read-only)"
		}
		f.add("command", strings.TrimSuffix(name+": "+c.GetSummary(), ": "))
	}
}

func commaList[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ", ")
}

// abiMarkers finds exports like weir_abi_1_json, as "1, json", also in a module
// that cannot be loaded. WASM frames numbers, names and sections as protobuf does.
func abiMarkers(module []byte) (markers []string) {
	const header, exportSection = "\x00asm\x01\x00\x00\x00", 7
	var exports []byte
	for rest, ok := bytes.CutPrefix(module, []byte(header)); ok && len(rest) > 0; {
		section, size := protowire.ConsumeBytes(rest[1:])
		if rest[0] == exportSection {
			exports = section
		}
		rest, ok = rest[1+max(size, 0):], size > 0
	}
	// Their count comes first, and each name has a kind and an index after it.
	for {
		_, skipped := protowire.ConsumeVarint(exports)
		name, size := protowire.ConsumeString(exports[max(skipped, 0):])
		if skipped < 0 || size < 0 || skipped+size >= len(exports) {
			return markers
		}
		if marker, ok := strings.CutPrefix(name, "weir_abi_"); ok {
			markers = append(markers, strings.Replace(marker, "_", ", ", 1))
		}
		exports = exports[skipped+size+1:]
	}
}

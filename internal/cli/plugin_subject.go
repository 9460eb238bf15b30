package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/plugintest"
	"github.com/weirmq/weir/plugins/host"
	"github.com/weirmq/weir/sdk"
)

const subjectHelp = `EXTENSION is a .wasm file, a native program or the name of a bundled extension.
What follows -- is given to a native program.`

// pluginSubject is the extension that a command line names.
type pluginSubject struct {
	plugintest.Subject
	// file is empty for a bundled one.
	file string
	wasm bool
}

func splitAtDash(command *cobra.Command, args []string) (before, after []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// findSubject prefers a bundled extension to a file of that name, and that to a
// program in PATH.
func findSubject(bundled config.Bundled, name string, args []string) (pluginSubject, error) {
	s, err := findBundled(bundled, name)
	extension := strings.ToLower(filepath.Ext(name))
	info, statErr := os.Stat(name)
	switch {
	case err != nil || s.Bundled:
	case statErr == nil && info.IsDir():
		err = fmt.Errorf("%s is a folder; name the .wasm file or the program that was built from it", name)
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		err = fmt.Errorf("%s is not an extension; name the extension first", name)
	case extension == ".wasm":
		s.New, s.file, s.wasm = host.Wasm{File: name, CacheDir: config.WasmCache()}.New, name, true
		if statErr != nil {
			err = fmt.Errorf("%w; build the module first", statErr)
		}
	case statErr == nil:
		s.file, err = filepath.Abs(name)
	default:
		if s.file, err = exec.LookPath(name); err != nil {
			names := slices.Concat(slices.Collect(maps.Keys(bundled.Extensions)), slices.Collect(maps.Keys(bundled.Integrations)))
			slices.Sort(names)
			err = fmt.Errorf("there is no file, program or bundled extension %q; the bundled ones are: %s", name, strings.Join(slices.Compact(names), ", "))
		}
	}
	switch {
	case err != nil:
	case s.New == nil:
		s.New = host.Process{Command: append([]string{s.file}, args...)}.New
	case len(args) > 0:
		err = errors.New("only a native program takes arguments; remove the -- and what follows")
	}
	return s, err
}

// findBundled knows "jwt", and also "extensions.http" and "integrations.http".
func findBundled(bundled config.Bundled, name string) (pluginSubject, error) {
	var construct func() sdk.Extension
	switch section, use, _ := strings.Cut(name, "."); {
	case bundled.Extensions[name] != nil && bundled.Integrations[name] != nil:
		return pluginSubject{}, fmt.Errorf("two bundled extensions are named %s; write extensions.%[1]s or integrations.%[1]s", name)
	case bundled.Extensions[name] != nil:
		construct = bundled.Extensions[name]
	case bundled.Integrations[name] != nil:
		construct = bundled.Integrations[name]
	default:
		construct = bundled.In(section)[use]
	}
	return pluginSubject{Subject: plugintest.Subject{New: construct, Bundled: construct != nil}}, nil
}

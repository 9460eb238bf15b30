package host

import (
	"github.com/weirmq/weir/plugins/host/internal/process"
	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

// Process is a native plugin: a program that runs beside the broker, and is
// started again when it dies or hangs.
type Process struct {
	// Command is the program and its arguments. A program without a slash in its
	// name is looked for in PATH; another relative one starts from Dir.
	Command []string
	// Dir is its working folder. Empty: the broker's.
	Dir string
	// Env has variables as NAME=value. Of the broker's own it gets only those for
	// the search path, time zone, locale, temporary files, authorities and proxies.
	Env []string
	// SHA256 is the program file's checksum in hex, which is verified at every
	// start. Empty: any.
	SHA256 string
}

// New returns the plugin as an extension. Its Init starts the program.
func (p Process) New() sdk.Extension { return remote.Extension(process.New(process.Program(p))) }

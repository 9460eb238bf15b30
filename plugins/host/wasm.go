package host

import (
	"time"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/plugins/host/internal/wasm"
	"github.com/weirmq/weir/sdk"
)

// Wasm is an extension that runs as a WebAssembly module, without files, sockets
// or environment. A field's zero value means its default.
type Wasm struct {
	// File is the module. Init reads it.
	File string
	// SHA256 is the checksum, in hex, that File must have. Empty: any.
	SHA256 string
	// Memory is the most bytes of memory for one instance: 64 MiB by default.
	Memory int64
	// CPUTime is how long one call may compute: 1 s by default. Waiting for a
	// host service does not count.
	CPUTime time.Duration
	// Instances is the most instances, and so the most calls at once: 256 by
	// default. They are made as calls need them.
	Instances int
	// CacheDir keeps compiled modules for the next start. Empty, or a folder that
	// cannot be written: each start compiles.
	CacheDir string
}

// New returns the extension, which loads the module in its Init. It has the type
// that core.Extension's New asks for.
func (w Wasm) New() sdk.Extension { return remote.Extension(wasm.New(wasm.Config(w))) }

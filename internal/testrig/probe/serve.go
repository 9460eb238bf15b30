package probe

import (
	"cmp"
	"os"

	"github.com/weirmq/weir/sdk/serve"
)

// ServeIfPlugin turns a test program that was started as a plugin into the probe,
// which spares the test a build. Call it from an init function.
func ServeIfPlugin() {
	if os.Getenv("WEIR_PLUGIN") != "" {
		Version = cmp.Or(os.Getenv("PROBE_VERSION"), Version)
		serve.Register(&Probe{})
		serve.Main()
	}
}

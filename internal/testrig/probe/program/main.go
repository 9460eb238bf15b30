// Command program is the probe as a native plugin or a WASM module.
package main

import (
	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(&probe.Probe{}) }

func main() { serve.Main() }

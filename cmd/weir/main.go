// Weir is an MQTT broker that never loses a message it has acknowledged.
package main

import (
	"os"

	"github.com/weirmq/weir/internal/cli"
	"github.com/weirmq/weir/sdk"
)

// bundled lists the extensions that `use` may name in a configuration.
var bundled = map[string]func() sdk.Extension{}

func main() {
	os.Exit(cli.Main(bundled))
}

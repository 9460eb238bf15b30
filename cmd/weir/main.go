// Weir is an MQTT broker that never loses a message it has acknowledged.
package main

import (
	"os"

	"github.com/weirmq/weir/integrations/http"
	"github.com/weirmq/weir/integrations/kafka"
	"github.com/weirmq/weir/integrations/mqtt"
	"github.com/weirmq/weir/internal/cli"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/plugins/basic"
	httpauth "github.com/weirmq/weir/plugins/http"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/plugins/opa"
	"github.com/weirmq/weir/plugins/scram"
	"github.com/weirmq/weir/plugins/x509"
)

// What `use` may name in each section of a configuration.
var (
	extensions = config.Catalog{
		"basic": basic.New,
		"http":  httpauth.New,
		"jwt":   jwt.New,
		"opa":   opa.New,
		"scram": scram.New,
		"x509":  x509.New,
	}

	integrations = config.Catalog{
		"http":  http.New,
		"kafka": kafka.New,
		"mqtt":  mqtt.New,
	}
)

func main() {
	os.Exit(cli.Main(config.Bundled{Extensions: extensions, Integrations: integrations}))
}

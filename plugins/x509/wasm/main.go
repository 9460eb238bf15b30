// Wasm is the x509 authenticator as a module of its own: see `make plugins-wasm`.
package main

import (
	"github.com/weirmq/weir/plugins/x509"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(x509.New()) }

func main() { serve.Main() }

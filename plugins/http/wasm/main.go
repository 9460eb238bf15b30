// Wasm is the http authenticator as a module of its own: see `make plugins-wasm`.
package main

import (
	"github.com/weirmq/weir/plugins/http"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(http.New()) }

func main() { serve.Main() }

// Wasm is the jwt authenticator as a module of its own: see `make plugins-wasm`.
package main

import (
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(jwt.New()) }

func main() { serve.Main() }

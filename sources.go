// Package weir exports nothing: the broker is in core, and the contract for
// extensions in sdk. It embeds the files that `weir plugin new` writes out, as a Go
// package can embed only what lies beneath it.
package weir

import (
	"embed"

	"github.com/weirmq/weir/internal/scaffold/sources"
)

func init() { sources.Files = files }

// The patterns are narrow, to leave out what a build puts beside the sources.
//
//go:embed LICENSE go.mod go.sum sdk/sdk.proto
//go:embed sdk/*.go sdk/native sdk/sdktest sdk/serve
//go:embed sdk/rust/Cargo.toml sdk/rust/src sdk/assemblyscript/*.ts
//go:embed examples/extensions/Cargo.* examples/extensions/rustfmt.toml
//go:embed examples/extensions/auth-test.yaml examples/extensions/auth-*/Makefile
//go:embed examples/extensions/auth-go/*.go examples/extensions/auth-c/*.[ch]
//go:embed examples/extensions/auth-rust/Cargo.toml examples/extensions/auth-rust/src
//go:embed examples/extensions/auth-assemblyscript/*.ts
//go:embed examples/extensions/auth-assemblyscript/package.json examples/extensions/auth-assemblyscript/tsconfig.json
var files embed.FS

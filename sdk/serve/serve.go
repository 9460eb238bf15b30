// Package serve turns an sdk.Extension into a program that Weir can load. The
// same source builds as either kind:
//
//	func init() { serve.Register(&myExtension{}) }
//	func main() { serve.Main() }
//
//	go build -o mine                                                      # a native plugin
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o mine.wasm     # a WASM module
package serve

import "github.com/weirmq/weir/sdk"

var registered sdk.Extension

// Register names the program's extension. Call it from an init function, since
// the main function of a WASM module never runs.
func Register(extension sdk.Extension) { registered = extension }

// Package host loads extensions that are not compiled into the program: a WASM
// module with Wasm, and a native plugin with Process. Each gives an
// sdk.Extension that the broker runs like any other.
package host

// Package authtest holds the tests of the bundled authenticators, which share one
// rig. Those of jwt, x509 and http run twice: on the Go value, and on its WASM module.
package authtest

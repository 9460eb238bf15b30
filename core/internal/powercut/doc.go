// Package powercut tests that the engine keeps its guarantees on embedded
// storage when the power fails under load, and with it every unsynced write or
// a random part of them. It has only tests.
package powercut

// Package e2e tests the weir binary as its users meet it: with other projects'
// clients, with signals, and on a machine that runs out of things. With -short,
// only the tests that need no binary run.
package e2e

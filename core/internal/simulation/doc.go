// Package simulation tests a cluster of real engines on storage in memory, on a
// simulated clock, under the load and the checker of package fleet. Parts add
// extensions, a sink, a source, QoS 0 and operators, each with checks of its own.
//
// Each test has a few fixed seeds. SOAK_SEED=7 runs that one instead, and
// SOAK_TIME=10m goes on with further seeds for that long. SIMULATION_LOG=1 shows
// what happens to the nodes, and what they log:
//
//	SOAK_SEED=7 SIMULATION_LOG=1 go test -run RandomFaults ./core/internal/simulation
//
// Two runs of a seed that log the same "course" sent the same bytes at the same
// times. Nearly all do, as the run has one processor and no collector, and no two of
// its events share an instant. What is left is Go's own: it preempts a goroutine
// after 10 ms, which a busy machine brings about, and picks at random among a
// select's ready cases and a context's children. So replay with -count if need be,
// and without -race, which shuffles goroutines on purpose.
//
// To keep it so, the broker yields and draws random numbers only through
// engine.Config, and sorts a map's keys where their order reaches storage or a socket.
package simulation

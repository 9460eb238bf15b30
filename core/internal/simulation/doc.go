// Package simulation tests a cluster of real engines on storage in memory, on a
// simulated clock, under the load and the checker of package fleet.
//
// Each test has a few fixed seeds. SOAK_SEED=7 runs that one instead, and
// SOAK_TIME=10m goes on with further seeds for that long. SIMULATION_LOG=1 shows
// what happens to the nodes, and what they log:
//
//	SOAK_SEED=7 SIMULATION_LOG=1 go test -v -run RandomFaults ./core/internal/simulation
//
// A seed fixes every delay and fault, and most runs of it take the very same course:
// their "history" fingerprints agree. It does not fix the order of goroutines that
// are ready in the same instant, which a busy machine changes now and then and the
// race detector always. So replay without -race, and with -count if need be.
package simulation

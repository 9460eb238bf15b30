// Package simulation tests a cluster of real engines on storage in memory, on a
// simulated clock, under the load and the checker of package fleet.
//
// Each test has a few fixed seeds. SOAK_SEED=7 runs that one instead, and
// SOAK_TIME=10m goes on with further seeds for that long. SIMULATION_LOG=1 shows
// what happens to the nodes, and what they log:
//
//	SOAK_SEED=7 SIMULATION_LOG=1 go test -v -run RandomFaults ./core/internal/simulation
package simulation

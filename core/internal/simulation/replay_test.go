package simulation

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/weirmq/weir/internal/testrig/fleet"
)

// fingerprint sums up what each client saw, and in what order. Two runs of a seed
// that have the same one took the same course.
func fingerprint(h *fleet.History) string {
	seen := map[string][]any{}
	for _, c := range h.Connections {
		seen[c.Client] = append(seen[c.Client], c.Accepted != 0, c.SessionPresent, c.Dismissal)
	}
	for _, d := range h.Deliveries {
		seen[d.Client] = append(seen[d.Client], d.ID, d.QoS, d.Retain)
	}
	sum := fnv.New64a()
	for _, client := range slices.Sorted(maps.Keys(seen)) {
		_, _ = fmt.Fprintln(sum, client, seen[client]) // never fails
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

package cluster

import (
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
)

// recent is the routes that still need their Since. With many partitions that would
// be most of a subscription's memory, and it keeps out nothing once dispatch is past it.
type recent struct {
	// passed is nil, or where this node will never dispatch below.
	passed  dispatch.Ends
	cohorts fifo.Queue[cohort]
}

// cohort is routes that came one after another, and share their Since.
type cohort struct {
	since  dispatch.Ends
	routes []*dispatch.Route
}

func (r *recent) past(since dispatch.Ends) bool {
	for i, end := range since {
		if i >= len(r.passed) || end > r.passed[i] {
			return false
		}
	}
	return true
}

// add takes a route before any Matcher can see it.
func (r *recent) add(route *dispatch.Route) {
	if r.past(route.Since) {
		route.Since = nil
		return
	}
	if n := r.cohorts.Len(); n == 0 || len(r.cohorts.At(n-1).routes) == stride || !slices.Equal(r.cohorts.At(n-1).since, route.Since) {
		r.cohorts.Push(cohort{since: route.Since})
	}
	last := r.cohorts.At(r.cohorts.Len() - 1)
	route.Since, last.routes = last.since, append(last.routes, route)
}

// Passed says that this node will never again dispatch below some ends.
func (m *Mirror) Passed(ends dispatch.Ends) {
	for more := true; more; {
		m.mu.Lock()
		r := &m.recent
		r.passed = ends
		if more = r.cohorts.Len() > 0 && r.past(r.cohorts.At(0).since); more {
			m.Routes.DropSince(r.cohorts.Pop().routes)
		}
		m.mu.Unlock()
	}
}

package cli

import (
	"log/slog"
	"math"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	// slowestDrain, in clients a second, keeps a few clients from taking the whole time.
	slowestDrain = 100
	drainPoll    = 100 * time.Millisecond
)

type drainable interface {
	Stats() control.Stats
	DrainNode(rate int)
}

// drainWithin sends a node's clients away at a steady rate, and returns once they
// have gone or the limit is over.
func drainWithin(limit time.Duration, node drainable, log *slog.Logger) {
	clients := node.Stats().Connections
	if limit == 0 || clients == 0 {
		return
	}
	rate := max(slowestDrain, int(math.Ceil(float64(clients)/max(1, limit.Seconds()))))
	node.DrainNode(rate)
	log.Info("draining before the stop", "clients", clients, "rate", rate)
	for end := time.Now().Add(limit); node.Stats().Connections > 0 && time.Now().Before(end); {
		time.Sleep(min(drainPoll, time.Until(end)))
	}
}

package engine

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/integration"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trace"
)

// Config is what an Engine runs on.
type Config struct {
	Seams storage.Seams
	Gate  *access.Gate
	// Zero Limits take their defaults. A zero BacklogBudget is no bound.
	Limits         limits.Limits
	Rates          limits.Rates
	SharedStrategy string
	// Partitions counts only for a new log, and is 1 by default. Shards is the
	// number of processors by default.
	Partitions, Shards int
	// OpenFiles, if set, stands for the process's limit, which does not bind
	// connections in memory.
	OpenFiles uint64
	// Salvage passes over damaged records, reporting each, where otherwise the
	// start would fail.
	Salvage bool
	// Budgets are the parts of the Store that each have a byte budget. By default
	// it is one part, with Limits.BacklogBudget.
	Budgets []Budget
	// Remeasure is set if a lone node's budget is a share of its disk, and returns that
	// share as it is now.
	Remeasure func() int64
	// Ledger, if set, lets the integrations' counts outlast the Engine.
	Ledger *integration.Ledger

	// Drain, if set, lets an operator's order to drain outlast the Engine.
	Drain *Drain
	// Ration, if set, is told what messages cost, and holds new connections back for them.
	Ration *flow.Ration
	// Desk, if set, answers operators' questions from any node.
	Desk *cluster.Desk
	// Traces, if set, may outlast the Engine. Sys, which needs a Desk, makes it publish
	// under $SYS.
	Traces *trace.Set
	Sys    *session.Sys

	// NodeName and Lease are for a node of a cluster, which is what an Engine is
	// if it has Seams.Shared. Lease is how long a node may be silent before the
	// others take its work: 6 s by default, and not by Now.
	NodeName string
	Lease    time.Duration

	// Random, if set, seeds every ID and choice, so that a simulation can repeat
	// itself. No two starts may have the same.
	Random rand.Source
	// Yield lets other goroutines run. It is runtime.Gosched by default, which a
	// simulation cannot repeat.
	Yield func()
	// Now is time.Now by default.
	Now    func() time.Time
	Logger *slog.Logger
}

// Budget bounds the bytes in a Store. Zero is no bound.
type Budget struct {
	Store storage.Store
	Bytes int64
}

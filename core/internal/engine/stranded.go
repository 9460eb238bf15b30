package engine

import (
	"context"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

const probePause = 50 * time.Millisecond

// standAside ends a node that alone is cut off from some storage, as its partitions
// would stall for everybody's clients. It can hand nothing over without storage, so
// it goes as by a crash.
func (m *member) standAside() {
	if err := m.members.AwaitStranded(m.working, m.engine.monitor.troubled, m.probe); err != nil {
		m.engine.die(err)
	}
}

// probe returns once the Store, the log and the Table have each answered a read.
func (m *member) probe(ctx context.Context) error {
	reads := []func() error{
		func() error { // the first part is the mailboxes
			_, err := m.engine.config.Budgets[0].Store.Size(ctx)
			return err
		},
		func() error { return m.probeLog(ctx) },
	}
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		reads = append(reads, func() error { return m.env.Table.CatchUp(ctx, space) })
	}
	return flow.Each(len(reads), func(i int) error {
		for {
			if err := reads[i](); err == nil || flow.Sleep(ctx, probePause) != nil {
				return err
			}
		}
	})
}

func (m *member) probeLog(ctx context.Context) error {
	return flow.Each(len(m.leads), func(i int) error {
		_, err := m.engine.partitions[i].log.End(ctx)
		return err
	})
}

package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

// call is a shard's request to storage. finish runs on the loop once it is done.
type call interface{ finish() }

// worker does one kind of call for a shard, a turn's worth or more at a time.
type worker[T call] struct {
	shard  *shard
	queue  *flow.Queue[T]
	handle func([]T) error
	staged []T
}

// runner is a worker of any kind.
type runner interface {
	run()
	submit()
	busy() bool
}

func newWorker[T call](s *shard, handle func([]T) error) *worker[T] {
	w := &worker[T]{shard: s, queue: flow.NewQueue[T](), handle: handle}
	s.workers = append(s.workers, w)
	return w
}

func (w *worker[T]) busy() bool { return len(w.staged) > 0 }

func (w *worker[T]) stage(c T) {
	w.staged = append(w.staged, c)
	w.shard.unanswered++
}

func (w *worker[T]) submit() {
	if len(w.staged) > 0 {
		w.queue.Push(w.staged...)
		w.staged = flow.Emptied(w.staged)
	}
}

func (w *worker[T]) run() {
	s := w.shard
	w.queue.Run(s.engine.ctx, func(calls []T) error {
		if err := w.handle(calls); err != nil {
			return err
		}
		done := slices.Clone(calls)
		s.loop.Post(func() {
			s.unanswered -= len(done)
			for _, c := range done {
				c.finish()
			}
		})
		return nil
	})
}

type tableWrite struct {
	changes []storage.Change
	done    func()
}

func (w tableWrite) finish() { w.done() }

// Write implements session.Host.
func (s *shard) Write(changes []storage.Change, done func()) {
	s.writes.stage(tableWrite{changes, done})
}

func (s *shard) writeTable(writes []tableWrite) error {
	var changes []storage.Change
	for _, w := range writes {
		changes = append(changes, w.changes...)
	}
	e := s.engine
	removes := func(space storage.Space) bool {
		return slices.ContainsFunc(changes, func(c storage.Change) bool { return c.Space == space && len(c.Value) == 0 })
	}
	// A crash may keep any part of a Write. Routes without their session are swept
	// up, but a session without its routes would be resumed as if it were whole.
	if e.cluster != nil && removes(storage.Sessions) && removes(storage.Routes) {
		sessions := slices.DeleteFunc(slices.Clone(changes), func(c storage.Change) bool { return c.Space != storage.Sessions })
		if err := e.writeTable(e.ctx, sessions); err != nil {
			return err
		}
		changes = slices.DeleteFunc(changes, func(c storage.Change) bool { return c.Space == storage.Sessions })
	}
	return e.writeTable(e.ctx, changes)
}

func (e *Engine) writeTable(ctx context.Context, changes []storage.Change) error {
	const mostAtOnce = 16 << 10
	for part := range slices.Chunk(changes, mostAtOnce) {
		if err := e.retry(ctx, theTable, func() error { return e.config.Seams.Table.Write(ctx, part) }); err != nil {
			return err
		}
	}
	return nil
}

// tableRead is either of a subscription's questions.
type tableRead struct {
	ends   dispatch.Ends
	onEnds func(dispatch.Ends)

	pages   []session.Page
	err     error
	onPages func([]session.Page, error)
}

func (r tableRead) finish() {
	if r.onEnds != nil {
		r.onEnds(r.ends)
	} else {
		r.onPages(r.pages, r.err)
	}
}

// LogEnds implements session.Host.
func (s *shard) LogEnds(done func(dispatch.Ends)) { s.reads.stage(tableRead{onEnds: done}) }

// ReadRetained implements session.Host.
func (s *shard) ReadRetained(pages []session.Page, done func([]session.Page, error)) {
	s.reads.stage(tableRead{pages: pages, onPages: done})
}

func (s *shard) readTable(reads []tableRead) error {
	e := s.engine
	var (
		ends   dispatch.Ends
		paging []*tableRead
	)
	for i := range reads {
		if r := &reads[i]; r.onEnds == nil {
			paging = append(paging, r)
		} else if r.ends = ends; ends == nil {
			ends = e.logEnds()
			r.ends = ends
		}
	}
	if len(paging) > 0 {
		e.readRetained(paging)
	}
	return e.ctx.Err()
}

func (e *Engine) readRetained(reads []*tableRead) {
	table := e.config.Seams.Table
	behind := e.retryRead(e.ctx, theTable, func() error { return table.CatchUp(e.ctx, storage.Retained) })
	// Opening a scan costs more than most reads, so they share one. If that fails,
	// each has its own: a damaged record must not close the others' clients.
	if filled, err := e.fillPages(reads); cmp.Or(behind, err) == nil {
		for i, r := range reads {
			r.pages = filled[i]
		}
		return
	}
	for i, r := range reads {
		r.err = cmp.Or(behind, e.retryRead(e.ctx, theTable, func() error {
			filled, err := e.fillPages(reads[i : i+1])
			if err == nil {
				r.pages = filled[0]
			}
			return err
		}))
	}
}

func (e *Engine) fillPages(reads []*tableRead) ([][]session.Page, error) {
	filled := make([][]session.Page, len(reads))
	return filled, e.config.Seams.Table.Scan(e.ctx, storage.Retained, func(keys storage.Iterator) error {
		for i, r := range reads {
			pages := slices.Clone(r.pages)
			filled[i] = pages[:session.FillPages(keys, pages)]
		}
		return nil
	})
}

// logEnds is incomplete only once the engine has stopped.
func (e *Engine) logEnds() dispatch.Ends {
	// Nothing acknowledges a retained QoS 0 message, so those who send one and
	// then subscribe expect it to count as retained. Give it a moment to.
	const moment = 100 * time.Millisecond
	ends := make(dispatch.Ends, len(e.partitions))
	_ = flow.Each(len(ends), func(i int) error {
		p := e.partitions[i]
		if asked := p.retainedAsked.Load(); asked > p.retainedStored.Load() {
			ctx, cancel := context.WithTimeout(e.ctx, moment)
			defer cancel()
			_ = p.retainedStored.Await(ctx, asked)
		}
		return e.retry(e.ctx, theLog, func() (err error) {
			ends[i], err = p.log.End(e.ctx)
			return err
		})
	})
	return ends
}

package simulation

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage/memory"
)

// part is something more that goes on during a scenario, with checks of its own.
// Any of its functions may be nil.
type part struct {
	// configure adds its extensions to a node's, under the world's books.
	configure func(n *node, configs map[string]extension.Config)
	// play runs beside the script, and returns soon after that has.
	play func()
	// judge follows the end of the fleet's load.
	judge func()
}

var everyPart = []func(*world) part{guarding, reloading, sinking, sourcing, chatting, enrolling, rewinding, policing}

// someParts leaves each out of half of the seeds. That makes a seed cheaper, and
// keeps one part from always hiding another's faults.
func someParts(seed uint64) (parts []func(*world) part) {
	for i, p := range everyPart {
		if memory.Roll(seed, "part", uint64(i))%2 == 0 {
			parts = append(parts, p)
		}
	}
	return parts
}

// dice are for one goroutine.
func (w *world) dice(name string) *rand.Rand {
	return rand.New(rand.NewPCG(w.seed, memory.Roll(w.seed, name)))
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

// pause reports false if ctx cut it short. Even then no two end in the same instant.
func (w *world) pause(ctx context.Context, random *rand.Rand, most time.Duration) bool {
	if flow.Sleep(ctx, w.cluster.Alone(upTo(random, most))) == nil {
		return true
	}
	time.Sleep(w.cluster.Alone(upTo(random, time.Millisecond)))
	return false
}

// note lets a function that never waits read and change what guests and parts know.
func (w *world) note(f func()) {
	w.books.Lock()
	defer w.books.Unlock()
	f()
}

// noted is note for a question.
func (w *world) noted(ask func() bool) func() bool {
	return func() (answer bool) {
		w.note(func() { answer = ask() })
		return answer
	}
}

// expect is await for any goroutine.
func (w *world) expect(what string, holds func() bool) {
	if !w.eventually(func() bool { return w.ctx.Err() != nil || holds() }) {
		w.t.Errorf("gave up waiting until %s", what)
	}
}

// repeat calls act now and then, at least once, until the script has ended.
func (w *world) repeat(name string, pause time.Duration, act func(random *rand.Rand)) {
	random := w.dice(name)
	for again := true; again && w.ctx.Err() == nil; again = w.stormy.Err() == nil {
		w.pause(w.stormy, random, pause)
		act(random)
	}
}

// calm ends the script's time, and waits for the parts.
func (w *world) calm() {
	w.endStorm()
	w.await("every part has played", func() bool { return w.playing.Load() == 0 })
}

package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/core/internal/transport"
)

// node is one start of an engine. One that is declared dead is followed by another.
type node struct {
	name    string
	storage *memory.Node
	// alive ends with a crash.
	alive context.Context
	crash context.CancelFunc
	// stopping asks for a graceful stop.
	stopping chan struct{}
	// started is closed once it serves or has failed to, and ended once it is no more.
	started, ended chan struct{}
	engine         atomic.Pointer[engine.Engine]
	extensions     *extension.Set
	loading        flow.Lock
}

func (n *node) accept(conn *socket) bool {
	e := n.engine.Load()
	if e == nil || !e.Admit() {
		return false
	}
	go e.Handle(transport.Accepted{Conn: conn, Peer: transport.Peer{Listener: "mqtt"}, Deadline: time.Now().Add(connectTimeout)})
	return true
}

// join starts a node, and does not wait for it.
func (w *world) join() *node {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starts++
	n := &node{
		name: fmt.Sprint("node-", w.starts), storage: w.cluster.Open(),
		stopping: make(chan struct{}), started: make(chan struct{}), ended: make(chan struct{}),
	}
	n.alive, n.crash = context.WithCancel(w.ctx)
	n.extensions, n.loading = extension.NewSet(n.name, w.log.With("on", n.name)), flow.NewLock()
	dice := memory.Roll(w.seed, n.name)
	config := engine.Config{
		Seams: n.storage.Seams(), Gate: w.newGate(n), Limits: w.limits, Partitions: w.partitions, Shards: 1 + int(dice%3),
		Random: rand.NewPCG(dice, 0), NodeName: n.name, Lease: lease, Logger: w.log.With("on", n.name),
		Yield: func() { time.Sleep(w.cluster.Alone(0)) },
	}
	config.Limits.ConnectTimeout = connectTimeout
	for _, tamper := range w.tampers {
		tamper(n, &config.Seams)
	}
	w.nodes = append(w.nodes, n)
	w.running.Go(func() {
		defer n.extensions.Close()
		defer close(n.ended)
		again := w.serve(n, config)
		n.crash()
		n.storage.Close()
		w.forget(n)
		if again {
			w.join()
		}
	})
	return n
}

// serve is the life of a node. Like the program, it asks to be started again if
// storage failed at its start, or if it was declared dead.
func (w *world) serve(n *node, config engine.Config) (again bool) {
	e, err := engine.Start(n.alive, config)
	if err == nil {
		defer e.Abort()
		if err = w.load(n, e, false); err == nil {
			n.engine.Store(e)
		}
	}
	close(n.started)
	if err != nil {
		w.log.Info("SIMULATION: a node did not start", "node", n.name, "error", err)
		return n.alive.Err() == nil
	}
	defer n.engine.Store(nil)
	select {
	case <-n.alive.Done():
	case <-e.Dead():
		w.deaths.Add(1)
		return true
	case <-n.stopping:
		ctx, cancel := context.WithTimeout(n.alive, stopTimeout)
		defer cancel()
		if err := e.Stop(ctx); err != nil {
			w.log.Info("SIMULATION: a node did not stop well", "node", n.name, "error", err)
			w.badStops.Add(1)
		}
	}
	return false
}

// disturb records, for the checker, a time in which clients may lose their node.
func (w *world) disturb(what string, n *node, fault func()) {
	if n != nil {
		what += " " + n.name
	}
	w.log.Info("SIMULATION: begin " + what)
	w.fleet.Crash(fault)
	w.log.Info("SIMULATION: end " + what)
}

func (w *world) crash(n *node) {
	w.disturb("crash", n, func() {
		n.crash()
		<-n.ended
		w.awaitBurial(n)
	})
}

// awaitBurial waits until the others have a node's work. Until then its clients
// may be refused, and its wills are still to come.
func (w *world) awaitBurial(n *node) {
	if len(w.serving()) == 0 {
		w.join()
	}
	w.await(n.name+" is buried", func() bool { return !w.isMember(n) })
}

func (w *world) stop(n *node) {
	w.disturb("stop", n, func() {
		close(n.stopping)
		<-n.ended
		w.awaitBurial(n)
	})
}

// hinder does something to a node for a while, and then waits until it has found
// out whether it is still a member.
func (w *world) hinder(what string, n *node, set func(hindered bool), meanwhile func()) {
	w.disturb(what, n, func() {
		set(true)
		meanwhile()
		set(false)
		time.Sleep(lease)
	})
}

func (w *world) freeze(n *node, meanwhile func()) {
	w.hinder("freeze", n, func(frozen bool) { n.storage.Awake.Set(!frozen) }, meanwhile)
}

// wakeWithout is a freeze after which the node has its clients and one system back,
// but for a while cannot hear from the other that it is dead.
func (w *world) wakeWithout(n *node, missing memory.System, meanwhile func()) {
	w.freeze(n, func() {
		meanwhile()
		n.storage.SetAway(missing, true)
		n.storage.Awake.Set(true)
		time.Sleep(lease / 2)
		n.storage.SetAway(missing, false)
	})
}

func (w *world) cutOff(n *node, system memory.System, d time.Duration) {
	w.hinder(fmt.Sprint("cut ", system, " from"), n, func(away bool) { n.storage.SetAway(system, away) }, func() { time.Sleep(d) })
}

func (w *world) outage(system memory.System, d time.Duration) {
	w.hinder(fmt.Sprint("outage of ", system), nil, func(away bool) { w.cluster.SetAway(system, away) }, func() { time.Sleep(d) })
}

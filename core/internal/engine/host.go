package engine

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/internal/control"
)

// Authenticate implements session.Host.
func (s *shard) Authenticate(request access.Request, done func(access.Verdict)) {
	e := s.engine
	if verdict, ok := e.config.Gate.Immediate(request); ok {
		s.deferred = append(s.deferred, func() { done(verdict) })
		return
	}
	asked := request // only this copy has to be on the heap
	e.askers.Go(func() {
		verdict := e.config.Gate.Authenticate(e.ctx, asked)
		s.loop.Post(func() { done(verdict) })
	})
}

// Authorize implements session.Host.
func (s *shard) Authorize(client *access.Client, questions []access.Question, done func([]access.Ruling)) {
	e := s.engine
	e.askers.Go(func() {
		rulings := e.config.Gate.Authorize(e.ctx, client, questions)
		s.loop.Post(func() { done(rulings) })
	})
}

// Intercept implements session.Host.
func (s *shard) Intercept(messages []*message.Message, done func(map[int]access.Ruling)) {
	e := s.engine
	e.askers.Go(func() {
		// An extension sees dates, and these messages have only just been stamped.
		now := e.stamp()
		ahead := e.timeline.Date(now) - now
		shiftTimes(messages, ahead)
		refusals := e.config.Gate.Intercept(e.ctx, messages, &e.node.Limits)
		shiftTimes(messages, -ahead)
		s.loop.Post(func() { done(refusals) })
	})
}

// NewID implements session.Host. IDs sort by age.
func (s *shard) NewID() (id [16]byte) {
	micros := 1000*s.clock.Millis() + s.clock.Now().UnixMicro()%1000
	binary.BigEndian.PutUint64(id[:], uint64(micros)<<8|s.ids.Uint64()>>56)
	binary.BigEndian.PutUint64(id[8:], s.ids.Uint64())
	return id
}

func (e *Engine) newIDSource() *rand.PCG {
	seed := rand.Uint64
	if e.config.Random != nil {
		seed = e.config.Random.Uint64
	}
	return rand.NewPCG(seed(), seed())
}

// Emit implements session.Host.
func (s *shard) Emit(event control.Event) {
	s.report() // so that the counts are never older than an event
	s.engine.emit(event)
	s.logEvent(event)
	s.announce(event)
}

// Term implements group.Host.
func (s *shard) Term(name string) (term uint64, leads bool) {
	if s.remote == nil {
		return 0, true
	}
	// No group loads its mailbox until the term is announced. So the next lead's is
	// higher, and a dispatcher that meets it in the Store can find its node.
	partition := dispatch.Place(name, len(s.remote.terms))
	term = s.remote.terms[partition]
	return term, term != 0 && s.remote.mirror.Lead(partition).Epoch >= term
}

// Alive implements group.Host.
func (s *shard) Alive(node uint64) bool {
	return s.remote == nil || s.engine.cluster.members.Alive(node)
}

// Report implements group.Host.
func (s *shard) Report(name string, err error) {
	s.engine.log.Error("a shared group's backlog cannot be read; it stays halted until its last member unsubscribes",
		"group", name, "error", err)
}

type dropKey struct {
	session.Origin
	cause control.Cause
	why   string
}

type dropCount struct {
	count int
	topic string
}

// Drop implements session.Host and group.Host. A turn's drops become one event
// for each client and cause.
func (s *shard) Drop(name string, cause control.Cause, topic []byte, count int) {
	if count > 0 {
		s.drop(dropKey{Origin: session.Origin{ClientID: name}, cause: cause}, topic, count)
	}
}

// Refuse implements session.Host.
func (s *shard) Refuse(from session.Origin, cause control.Cause, topic []byte, why string) {
	s.drop(dropKey{from, cause, why}, topic, 1)
}

func (s *shard) drop(key dropKey, topic []byte, count int) {
	if traces := s.engine.node.Traces; traces.On() { // now, while each has its topic
		traces.Note(key.ClientID, topic, func() control.TraceEntry { return trace.Drop(key.cause, key.why, count) })
	}
	drop := dropCount{count: s.drops[key].count + count}
	if drop.count == 1 {
		drop.topic = string(topic)
	} else if before := s.drops[key].topic; before == string(topic) {
		drop.topic = before
	}
	s.drops[key] = drop
}

// report publishes the counts and the drops so far.
func (s *shard) report() {
	if s.counts != s.hub.Counts {
		s.countsMu.Lock()
		s.counts = s.hub.Counts
		s.countsMu.Unlock()
	}
	if len(s.drops) == 0 {
		return
	}
	for key, drop := range s.drops {
		s.hub.CountDrops(key.ClientID, drop.count)
		s.engine.emitUntraced(control.Event{
			Kind: control.Dropped, Time: s.engine.config.Now(),
			ClientID: key.ClientID, Username: key.Username, Listener: key.Listener, Remote: key.Remote,
			Topic: drop.topic, Cause: key.cause, Detail: key.why, Count: drop.count,
		})
	}
	s.drops = map[dropKey]dropCount{}
}

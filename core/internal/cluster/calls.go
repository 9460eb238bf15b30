package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	// mostAnswering bounds the goroutines that other nodes' questions take.
	mostAnswering = 256
	// clockSlack is how far nodes' clocks may differ before a question that was held
	// up by an outage is taken for one that nobody waits for any more.
	clockSlack = time.Minute
)

// Call is an operator's question to another node, or the answer.
type Call struct {
	From, Number uint64
	// Topic is empty in an answer.
	Topic    string
	Deadline time.Time
	Body     []byte
	Failure  string
}

// Desk holds what a node answers. It outlasts the node's engines.
type Desk struct {
	Name    string
	answers sync.Map
}

// NodeName implements control.Peers.
func (d *Desk) NodeName() string { return d.Name }

// Answer implements control.Peers.
func (d *Desk) Answer(topic string, answer func(context.Context, []byte) ([]byte, error)) {
	d.answers.Store(topic, answer)
}

func (d *Desk) answer(ctx context.Context, topic string, question []byte) ([]byte, error) {
	answer, known := d.answers.Load(topic)
	if !known {
		return nil, fmt.Errorf("the node does not answer %q; it is starting, or older", topic)
	}
	return answer.(func(context.Context, []byte) ([]byte, error))(ctx, question)
}

// Calls carries questions and answers between nodes, by the Post.
type Calls struct {
	post      *Post
	desk      *Desk
	answering chan struct{}

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan *Call
}

// NewCalls returns Calls that desk answers. post is nil on a lone node.
func NewCalls(post *Post, desk *Desk) *Calls {
	return &Calls{post: post, desk: desk, answering: make(chan struct{}, mostAnswering), waiting: map[uint64]chan *Call{}}
}

// Ask implements control.Peers. This node's own answer needs no storage.
func (c *Calls) Ask(ctx context.Context, topic string, question []byte, nodes ...string) []control.Reply {
	var (
		mu      sync.Mutex
		replies []control.Reply
		asking  sync.WaitGroup
	)
	ask := func(name string, get func() ([]byte, error)) {
		if len(nodes) == 0 || slices.Contains(nodes, name) {
			asking.Go(func() {
				body, err := get()
				mu.Lock()
				defer mu.Unlock()
				replies = append(replies, control.Reply{Node: name, Body: body, Err: err})
			})
		}
	}
	ask(c.desk.Name, func() ([]byte, error) { return c.desk.answer(ctx, topic, question) })
	if c.post != nil {
		for node, name := range c.post.members.others() {
			ask(name, func() ([]byte, error) { return c.askOther(ctx, node, topic, question) })
		}
	}
	asking.Wait()
	slices.SortFunc(replies, func(a, b control.Reply) int { return strings.Compare(a.Node, b.Node) })
	return replies
}

func (c *Calls) askOther(ctx context.Context, node uint64, topic string, question []byte) ([]byte, error) {
	answered := make(chan *Call, 1)
	c.mu.Lock()
	c.last++
	number := c.last
	c.waiting[number] = answered
	c.mu.Unlock()
	defer c.take(number)

	deadline, _ := ctx.Deadline()
	if !c.send(node, &Call{Number: number, Topic: topic, Deadline: deadline, Body: question}) {
		return nil, errors.New("too much is waiting to be sent to the node")
	}
	select {
	case answer := <-answered:
		if answer.Failure != "" {
			return nil, errors.New(answer.Failure)
		}
		return answer.Body, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Calls) take(number uint64) chan *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, number)
	return c.waiting[number]
}

// send gives way to messages: calls never fill what may wait for a node.
func (c *Calls) send(node uint64, call *Call) bool {
	call.From = c.post.env.Self
	room := c.post.unsent(node) < maxUnsent/2
	if room {
		c.post.Send(node, &Letter{Call: call})
	}
	return room
}

// Receive takes a call from the inbox, and never blocks.
func (c *Calls) Receive(call *Call) {
	left := time.Until(call.Deadline.Add(clockSlack))
	switch {
	case call.Topic == "":
		if answered := c.take(call.Number); answered != nil {
			answered <- call
		}
		return
	case left <= 0:
		return
	}
	select {
	case c.answering <- struct{}{}:
	default:
		c.send(call.From, &Call{Number: call.Number, Failure: "the node is busy with other questions"})
		return
	}
	c.post.env.Go(func() {
		defer func() { <-c.answering }()
		ctx, cancel := context.WithTimeout(c.post.life, left)
		defer cancel()
		answer := &Call{Number: call.Number}
		var err error
		if answer.Body, err = c.desk.answer(ctx, call.Topic, call.Body); err != nil {
			answer.Failure = err.Error()
		}
		c.send(call.From, answer)
	})
}

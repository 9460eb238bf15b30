package native

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	// mostServed bounds the calls that one side answers at once. More get an error.
	mostServed = 8192
	// keptWorkers is how many idle goroutines stay for the next request.
	keptWorkers = 64
)

var (
	errBusy   = fmt.Errorf("%d earlier calls have not returned", mostServed)
	errExited = errors.New("the call ended its goroutine without an answer")
)

// Handler answers the other side's calls, many at once.
type Handler func(ctx context.Context, call sdk.Call, request []byte) (response []byte, err error)

// accept needs the lock.
func (p *Peer) accept(request frame, now time.Time) error {
	switch {
	case p.serving[request.id] != nil:
		return fmt.Errorf("%w: it gave two calls the id %d", ErrProtocol, request.id)
	case len(p.serving) >= mostServed:
		p.push(reply(request.id, nil, errBusy))
		return nil
	}
	j := newJob(request, now)
	p.serving[request.id] = j
	p.jobs = append(p.jobs, j)
	p.summon()
	return nil
}

// summon keeps one worker on its way for as long as jobs wait, in case those at
// work block. If they do not, few goroutines do all the work, and spare many the
// growing of a stack, which costs more than most calls. It needs the lock.
func (p *Peer) summon() {
	if p.summoned || len(p.jobs) == 0 {
		return
	}
	p.summoned = true
	if last := len(p.parked) - 1; last >= 0 {
		p.parked[last] <- struct{}{}
		p.parked = p.parked[:last]
	} else {
		go p.work()
	}
}

func (p *Peer) work() {
	for bell := make(chan struct{}, 1); p.drain(bell); {
		select {
		case <-bell:
		case <-p.ended:
			return
		}
	}
}

// drain does jobs until none waits, and reports whether the worker is parked.
func (p *Peer) drain(bell chan struct{}) bool {
	p.mu.Lock()
	p.summoned = false
	for len(p.jobs) > 0 {
		j := p.jobs[0]
		p.jobs[0], p.jobs = nil, p.jobs[1:]
		p.summon()
		p.mu.Unlock()
		p.answer(j)
		p.mu.Lock()
	}
	defer p.mu.Unlock()
	if len(p.parked) == keptWorkers {
		return false
	}
	p.parked = append(p.parked, bell)
	return true
}

func (p *Peer) answer(j *job) {
	var response []byte
	err := errExited
	defer func() {
		j.cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.serving, j.request.id)
		p.push(reply(j.request.id, response, err))
	}()
	// Nobody waits for a call that was cancelled before its turn came.
	if late := j.Err(); late != nil {
		err = late
		return
	}
	response, err = p.handler(j, sdk.Call(j.request.call), j.request.body)
}

func reply(id uint64, response []byte, err error) frame {
	if err == nil && len(response) > largestBody {
		err = fmt.Errorf("the response has %d bytes, and may have %d", len(response), largestBody)
	}
	if err != nil {
		return frame{kind: kindError, id: id, body: []byte(err.Error())}
	}
	return frame{kind: kindResponse, id: id, body: response}
}

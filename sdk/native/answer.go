package native

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	// mostServed bounds the calls that one side answers at once. More get an error.
	mostServed = 8192
	// keptWorkers is how many goroutines stay for the next request: growing a new
	// one's stack costs more than many a call.
	keptWorkers = 256
)

var (
	errBusy   = fmt.Errorf("%d earlier calls have not returned", mostServed)
	errExited = errors.New("the call ended its goroutine without an answer")
)

// Handler answers the other side's calls, many at once.
type Handler func(ctx context.Context, call sdk.Call, request []byte) (response []byte, err error)

type job struct {
	ctx     context.Context
	cancel  context.CancelFunc
	request frame
}

// accept needs the lock.
func (p *Peer) accept(request frame) error {
	switch {
	case p.serving[request.id] != nil:
		return fmt.Errorf("%w: it gave two calls the id %d", ErrProtocol, request.id)
	case len(p.serving) >= mostServed:
		p.push(reply(request.id, nil, errBusy))
		return nil
	}
	j := job{request: request}
	if request.timeoutMs > 0 && request.timeoutMs < math.MaxInt64/uint64(time.Millisecond) {
		j.ctx, j.cancel = context.WithTimeout(context.Background(), time.Duration(request.timeoutMs)*time.Millisecond)
	} else {
		j.ctx, j.cancel = context.WithCancel(context.Background())
	}
	p.serving[request.id] = j.cancel
	select {
	case p.idle <- j:
	default:
		go p.work(j)
	}
	return nil
}

func (p *Peer) work(j job) {
	p.answer(j)
	defer p.workers.Add(-1)
	if p.workers.Add(1) > keptWorkers {
		return
	}
	for {
		select {
		case next := <-p.idle:
			p.answer(next)
		case <-p.ended:
			return
		}
	}
}

func (p *Peer) answer(j job) {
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
	if late := j.ctx.Err(); late != nil {
		err = late
		return
	}
	response, err = p.handler(j.ctx, sdk.Call(j.request.call), j.request.body)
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

package native

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirmq/weir/sdk"
)

// longestError bounds the text of an error, which ends up in a log.
const longestError = 64 << 10

// Call makes a call and returns its response. It returns when ctx ends, except
// that it waits for a source's Run, which must have stopped before another starts.
func (p *Peer) Call(ctx context.Context, call sdk.Call, request []byte) (response []byte, err error) {
	mailbox := p.mailboxes.Get().(chan frame)
	defer p.mailboxes.Put(mailbox)
	p.exchange(ctx, call, [][]byte{request}, mailbox, func(_ int, body []byte, failure error) { response, err = body, failure })
	return response, err
}

// CallEach is like a Call for each request, all at once, but without a goroutine
// for each. It calls answer once for every request before it returns.
func (p *Peer) CallEach(ctx context.Context, call sdk.Call, requests [][]byte, answer func(i int, response []byte, err error)) {
	p.exchange(ctx, call, requests, make(chan frame, len(requests)), answer)
}

// exchange needs room in the mailbox for every answer, and leaves it empty.
func (p *Peer) exchange(ctx context.Context, call sdk.Call, requests [][]byte, mailbox chan frame, answer func(int, []byte, error)) {
	first, err := p.send(ctx, call, requests, mailbox)
	if err != nil {
		for i := range requests {
			answer(i, nil, err)
		}
		return
	}
	for due, ended := len(requests), ctx.Done(); due > 0; {
		select {
		case in := <-mailbox:
			due--
			response, err := in.result(ctx)
			answer(int(in.id-first), response, err)
		case <-ended:
			ended = nil
			p.cancel(call, first, len(requests))
		}
	}
}

// send returns the first of the requests' consecutive IDs.
func (p *Peer) send(ctx context.Context, call sdk.Call, requests [][]byte, mailbox chan frame) (first uint64, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	for _, request := range requests {
		if len(request) > largestBody {
			return 0, fmt.Errorf("the request has %d bytes, and may have %d", len(request), largestBody)
		}
	}
	out := frame{kind: kindRequest, call: uint64(call)}
	if deadline, ok := ctx.Deadline(); ok {
		// Rounded up, so that the caller's time is up first.
		out.timeoutMs = uint64(max(time.Until(deadline), 0)/time.Millisecond) + 1
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cause != nil {
		return 0, ErrEnded
	}
	first = p.lastID + 1
	for _, out.body = range requests {
		p.lastID++
		out.id, p.waiting[p.lastID] = p.lastID, mailbox
		p.push(out)
	}
	return first, nil
}

// cancel tells the other side of the calls that are still open, and ends all but a Run.
func (p *Peer) cancel(call sdk.Call, first uint64, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := first; id < first+uint64(count); id++ {
		mailbox := p.waiting[id]
		if mailbox == nil {
			continue
		}
		p.cancelled[id] = 0
		p.push(frame{kind: kindCancel, id: id})
		if call != sdk.Call_CALL_RUN {
			delete(p.waiting, id)
			mailbox <- frame{id: id}
		}
	}
}

func (f frame) result(ctx context.Context) ([]byte, error) {
	switch {
	case f.kind == kindResponse:
		return f.body, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case f.kind == kindError:
		return nil, errors.New(strings.ToValidUTF8(string(f.body[:min(len(f.body), longestError)]), "\ufffd"))
	}
	return nil, ErrEnded
}

package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode(batch []byte) (frames []frame, _ error) {
	for f, err := range decodeBatch(batch) {
		if err != nil {
			return nil, err
		}
		if len(f.body) == 0 {
			f.body = nil
		}
		frames = append(frames, f)
	}
	return frames, nil
}

func TestFramesAreThoseOfTheProto(t *testing.T) {
	files, err := (&protocompile.Compiler{Resolver: &protocompile.SourceResolver{}}).Compile(t.Context(), "native.proto")
	check(t, err)
	if name := files[0].Services().Get(0).Methods().Get(0).FullName(); name != service+"."+method {
		t.Errorf("the method is %s", name)
	}
	batch := files[0].Messages().ByName("Batch")
	theirs, ours := dynamicpb.NewMessage(batch), dynamicpb.NewMessage(batch)
	check(t, prototext.Unmarshal([]byte(`frames: [
		{kind: REQUEST, id: 18446744073709551615, call: 107, body: "a\000", timeout_ms: 5000}, {kind: RESPONSE, id: 1},
		{kind: ERROR, id: 2, body: "no"}, {kind: CANCEL, id: 3}, {kind: PING, log_level: -4}, {kind: PONG}]`), theirs))
	frames := []frame{
		{kind: kindRequest, id: 1<<64 - 1, call: 107, body: []byte("a\x00"), timeoutMs: 5000},
		{kind: kindResponse, id: 1},
		{kind: kindError, id: 2, body: []byte("no")},
		{kind: kindCancel, id: 3},
		{kind: kindPing, logLevel: -4},
		{kind: kindPong},
	}

	encoded, _ := encodeBatch(frames)
	if check(t, proto.Unmarshal(encoded, ours)); !proto.Equal(ours, theirs) {
		t.Errorf("protobuf reads %v", ours)
	}
	encoded, err = proto.Marshal(theirs)
	check(t, err)
	const laterFields = "\x7a\x01x\x7d\x00\x00\x00\x00"
	if got, err := decode(append(encoded, laterFields...)); err != nil || !reflect.DeepEqual(got, frames) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := decode(encoded[:len(encoded)-1]); !errors.Is(err, ErrProtocol) {
		t.Errorf("a batch that was cut gives %v", err)
	}
}

// farEnd is a stream whose other side is the test.
type farEnd struct{ in, out chan []byte }

func (e farEnd) SendMsg(m any) error {
	e.out <- *m.(*[]byte)
	return nil
}

func (e farEnd) RecvMsg(m any) error {
	batch, open := <-e.in
	if *m.(*[]byte) = batch; !open {
		return io.EOF
	}
	return nil
}

func (e farEnd) send(frames ...frame) {
	batch, _ := encodeBatch(frames)
	e.in <- batch
}

func (e farEnd) receive(t *testing.T) []frame {
	t.Helper()
	frames, err := decode(<-e.out)
	check(t, err)
	return frames
}

// waitingPeer answers each call when it is cancelled.
func waitingPeer() (*Peer, farEnd) {
	e := farEnd{make(chan []byte), make(chan []byte)}
	return newPeer(e, func(*Peer) Handler {
		return func(ctx context.Context, _ sdk.Call, _ []byte) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
	}), e
}

func TestCallsShareABatchAndEndInAnyOrder(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		p, far := waitingPeer()
		defer close(far.in)
		p.Ping(slog.LevelInfo)
		synctest.Wait() // the writer is held up from here on
		for _, word := range []string{"a", "b", "c"} {
			go func() {
				if got, err := p.Call(t.Context(), sdk.Call_CALL_TICK, []byte(word)); string(got) != word {
					t.Errorf("%s got %q, %v", word, got, err)
				}
			}()
		}
		synctest.Wait()
		far.receive(t)
		requests := far.receive(t)
		if len(requests) != 3 {
			t.Fatalf("the batch has %d frames", len(requests))
		}
		far.send(frame{kind: 99}, frame{kind: kindResponse, id: 99})
		for _, r := range slices.Backward(requests) {
			far.send(frame{kind: kindResponse, id: r.id, body: r.body})
		}
		synctest.Wait()
	})
}

func TestEachOfManyCallsGetsItsOwnEnd(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		p, far := waitingPeer()
		defer close(far.in)
		ctx, cancel := context.WithCancel(t.Context())
		var got []string
		go p.CallEach(ctx, sdk.Call_CALL_AUTHORIZE, make([][]byte, 3), func(i int, response []byte, err error) {
			got = append(got, fmt.Sprint(i, " ", string(response), " ", err))
		})
		requests := far.receive(t)
		far.send(frame{kind: kindResponse, id: requests[2].id, body: []byte("yes")}, frame{kind: kindError, id: requests[0].id, body: []byte("no")})
		synctest.Wait()
		cancel()
		if sent := far.receive(t); len(sent) != 1 || sent[0].kind != kindCancel || sent[0].id != requests[1].id {
			t.Errorf("it then sends %v", sent)
		}
		synctest.Wait()
		if want := []string{"2 yes <nil>", "0  no", "1  context canceled"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAJobEndsItsContextWhetherOrNotAnyoneWaited(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		polled, timed := newJob(frame{}, time.Now()), newJob(frame{timeoutMs: 50}, time.Now())
		check(t, polled.Err())
		if polled.cancel(); !errors.Is(polled.Err(), context.Canceled) {
			t.Errorf("a cancelled job has the error %v", polled.Err())
		}
		<-polled.Done()
		derived, cancel := context.WithCancel(timed)
		defer cancel()
		start := time.Now()
		if <-derived.Done(); time.Since(start) != 50*time.Millisecond || !errors.Is(timed.Err(), context.DeadlineExceeded) {
			t.Errorf("after %v: %v", time.Since(start), timed.Err())
		}
	})
}

func TestACallThatBlocksOrEndsItsGoroutineHoldsUpNoOther(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		far := farEnd{make(chan []byte), make(chan []byte)}
		defer close(far.in)
		newPeer(far, func(*Peer) Handler {
			return func(ctx context.Context, call sdk.Call, _ []byte) ([]byte, error) {
				switch call {
				case sdk.Call_CALL_RUN:
					<-ctx.Done()
				case sdk.Call_CALL_CLOSE:
					runtime.Goexit()
				}
				return nil, nil
			}
		})
		for id := uint64(0); id < 1000; {
			var frames []frame
			for _, call := range append(slices.Repeat([]sdk.Call{sdk.Call_CALL_RUN}, 2*keptWorkers), sdk.Call_CALL_CLOSE, sdk.Call_CALL_TICK) {
				id++
				frames = append(frames, frame{kind: kindRequest, id: id, call: uint64(call)})
			}
			far.send(frames...)
			kinds := map[uint64]uint64{}
			for len(kinds) < 2 {
				for _, f := range far.receive(t) {
					kinds[f.id] = f.kind
				}
			}
			if kinds[id-1] != kindError || kinds[id] != kindResponse {
				t.Fatalf("got %v", kinds)
			}
		}
	})
}

func TestCallsBeyondTheBoundAreRefused(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		p, far := waitingPeer()
		// Stand-ins, as the race detector makes that many goroutines dear.
		for id := range uint64(mostServed - 1) {
			p.serving[100+id] = &job{}
		}
		far.send(frame{kind: kindRequest, id: 1, timeoutMs: 50}, frame{kind: kindRequest, id: 2})
		for _, want := range []string{"earlier calls have not returned", "deadline exceeded"} {
			if got := far.receive(t)[0]; got.kind != kindError || !strings.Contains(string(got.body), want) {
				t.Errorf("got %v, want %s", got, want)
			}
		}
		far.send(frame{kind: kindRequest, id: 100})
		if <-p.Ended(); !errors.Is(p.Cause(), ErrProtocol) {
			t.Errorf("a number used twice gives %v", p.Cause())
		}
		if _, err := p.Call(t.Context(), sdk.Call_CALL_TICK, nil); !errors.Is(err, ErrEnded) {
			t.Errorf("a call after the end gives %v", err)
		}
	})
}

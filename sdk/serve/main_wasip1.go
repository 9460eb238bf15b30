package serve

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime/debug"
	"sync"
	"time"
	"unsafe"

	"github.com/weirmq/weir/sdk"
)

// Main never runs in a WASM module: the broker calls the module's exports.
func Main() {
	panic("this is a Weir extension; build it with -buildmode=c-shared and load it with wasm")
}

var (
	wasmHost = timedHost{newHost(callHost, nil)}
	// pending is held from a call that leaves input pending until that is read.
	pending sync.Mutex
)

// A pool may have hundreds of instances, and a module's memory never shrinks.
func init() { debug.SetGCPercent(50) }

//go:wasmimport weir read
//go:noescape
func hostRead(into unsafe.Pointer, length uint32)

//go:wasmimport weir write
//go:noescape
func hostWrite(data unsafe.Pointer, length uint32)

//go:wasmimport weir call
//go:noescape
func hostCall(call int32, request unsafe.Pointer, length uint32) int32

//go:wasmexport weir_abi_1_protobuf
func marker() {}

//go:wasmexport handle
func handle(call int32, length uint32) (status int32) {
	pending.Lock()
	request := readPending(length)
	pending.Unlock()

	output, err := []byte(nil), errors.New("the module has no extension; call serve.Register from an init function, since main never runs")
	if registered != nil {
		ctx, cancel := context.WithCancel(context.Background())
		output, err = answer(ctx, registered, wasmHost, sdk.Call(call), request)
		cancel()
	}
	if err != nil {
		output, status = []byte(err.Error()), 1
	}
	hostWrite(unsafe.Pointer(unsafe.SliceData(output)), uint32(len(output)))
	return status
}

func readPending(length uint32) []byte {
	input := make([]byte, length)
	hostRead(unsafe.Pointer(unsafe.SliceData(input)), length)
	return input
}

// timedHost tells the broker of a deadline, which no timer here could enforce.
type timedHost struct{ sdk.Host }

func (h timedHost) HTTP(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	if deadline, ok := ctx.Deadline(); ok && r != nil {
		left := uint32(min(max(1, time.Until(deadline).Milliseconds()), math.MaxUint32))
		timed := *r
		timed.TimeoutMs = min(left, cmp.Or(r.TimeoutMs, left))
		r = &timed
	}
	return h.Host.HTTP(ctx, r)
}

// callHost blocks every goroutine of the instance, so ctx can only keep it from
// starting. The broker bounds it by the deadline of the call in progress.
func callHost(ctx context.Context, call sdk.Call, request []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pending.Lock()
	defer pending.Unlock()
	length := hostCall(int32(call), unsafe.Pointer(unsafe.SliceData(request)), uint32(len(request)))
	if length < 0 {
		return nil, errors.New(string(readPending(uint32(-length - 1))))
	}
	return readPending(uint32(length)), nil
}

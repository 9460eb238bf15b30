package extension

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
)

// echoing repeats each topic of a batch, and hangs at the topic "7".
type echoing struct {
	scripted
	sizes *[]int
}

func (e echoing) New() sdk.Extension { return e }

func (e echoing) AuthorizeEach(ctx context.Context, requests []*sdk.AuthorizeRequest) ([]sdk.AuthorizeResponse, []error) {
	*e.sizes = append(*e.sizes, len(requests))
	responses, errs := make([]sdk.AuthorizeResponse, len(requests)), make([]error, len(requests))
	for i, r := range requests {
		if responses[i].Reason = r.Topic; r.Topic == "7" {
			<-ctx.Done()
			errs[i] = ctx.Err()
		}
	}
	return responses, errs
}

// askEach asks about the topics "0" and up, and returns each reason or error.
func askEach(e *Extension, count int) []string {
	requests, got := make([]*sdk.AuthorizeRequest, count), make([]string, count)
	for i := range requests {
		requests[i] = &sdk.AuthorizeRequest{Topic: strconv.Itoa(i)}
	}
	e.AuthorizeEach(context.Background(), requests, func(i int, response *sdk.AuthorizeResponse, err error) {
		if got[i] += response.GetReason(); err != nil {
			got[i] += err.Error()
		}
	})
	return got
}

func TestQuestionsGoInBatchesAndFailOneByOne(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r := newRig(t)
		var sizes []int
		e, start := r.only(Config{New: echoing{sizes: &sizes}.New}), time.Now()
		for i, got := range askEach(e, 70) {
			if i == 7 {
				equal(t, got, "no answer in time: context deadline exceeded")
			} else {
				equal(t, got, strconv.Itoa(i))
			}
		}
		equal(t, fmt.Sprint(sizes), "[32 32 6]")
		equal(t, time.Since(start), defaultTimeout)
		equal(t, e.record.calls[sdk.Hook_AUTHORIZE].Load(), 70)
		equal(t, len(e.turns)+len(e.batches), 0)

		r.only(Config{New: saying("newer").New, Timeout: time.Second})
		synctest.Wait()
		if got := askEach(e, 40); !slices.Equal(got, slices.Repeat([]string{"newer"}, 40)) {
			t.Errorf("a replaced version answers %q", got)
		}
	})
}

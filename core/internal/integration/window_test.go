package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

// bench is a window with a clock. An item is named by its publisher's letter and a digit.
type bench struct {
	t *testing.T
	window
	now time.Time
}

func newBench(t *testing.T, names string) *bench {
	b := &bench{t: t, window: newWindow(), now: time.Unix(1000, 0)}
	b.push(names, 0)
	return b
}

func (b *bench) push(names string, padding int) {
	for name := range strings.FieldsSeq(names) {
		msg := message.Message{Sender: message.NewSender(name[:1], "", "", 0), Topic: []byte(name), Payload: make([]byte, padding)}
		it, err := newItem(storage.Entry{Tag: strings.Repeat("i", dispatch.ItemIDSize), Body: msg.Own()}, 0)
		if err != nil {
			b.t.Fatal(err)
		}
		b.add(it)
	}
}

// expect requires the next batch, and answers RETRY for the publishers in failing.
func (b *bench) expect(want, failing string, retryAfter time.Duration) batch {
	b.t.Helper()
	picked := b.pick(b.now)
	var (
		got      []string
		receipts []*sdk.Receipt
	)
	for _, d := range b.request(picked, 0, nil).Deliveries {
		receipt := &sdk.Receipt{Outcome: sdk.Receipt_DONE}
		if strings.Contains(failing, d.Message.ClientId) {
			receipt = &sdk.Receipt{Outcome: sdk.Receipt_RETRY, RetryAfterMs: uint32(retryAfter.Milliseconds())}
		}
		got, receipts = append(got, d.Message.Topic), append(receipts, receipt)
	}
	if strings.Join(got, " ") != want {
		b.t.Fatalf("the batch is %v, want [%s]", got, want)
	}
	if len(got) > 0 {
		b.settle(picked, receipts, b.now, 0)
		b.removeFinished()
	}
	return picked
}

// expectPause requires nothing to be tried for exactly so long.
func (b *bench) expectPause(d time.Duration) {
	b.t.Helper()
	b.now = b.now.Add(d - time.Millisecond)
	b.expect("", "", 0)
	b.now = b.now.Add(time.Millisecond)
}

func TestFailingPublisherWaitsWhileOthersGoOn(t *testing.T) {
	b := newBench(t, "a1 b1 a2")
	b.expect("a1 b1 a2", "a", 0)
	b.push("a3 b2", 0)
	b.expect("b2", "a", 0)
	b.expectPause(firstBackOff)
	b.expect("a1 a2 a3", "a", 0)
	b.expectPause(2 * firstBackOff)
	b.expect("a1 a2 a3", "a", 0)
	b.expectPause(4 * firstBackOff)
	b.expect("a1", "", 0) // only a probe, by now
	if retries := b.items[0].retries; retries != 3 {
		t.Errorf("a2 has failed %d times, want 3", retries)
	}
	b.expect("a2 a3", "", 0)
}

func TestBackOffIsBoundedAndStartsAnewAfterASuccess(t *testing.T) {
	b := newBench(t, "a1")
	for wait := firstBackOff; wait < 100*longestBackOff; wait *= 2 {
		b.expect("a1", "a", 0)
		b.expectPause(min(wait, longestBackOff))
	}
	b.expect("a1", "", 0)
	b.push("a2", 0)
	b.expect("a2", "a", 0)
	b.expectPause(firstBackOff)
	b.expect("a2", "", 0)
}

func TestTargetThatIsDownIsNotTriedWithEachNewMessage(t *testing.T) {
	b := newBench(t, "a1")
	b.expect("a1", "ab", 0)
	b.push("b1", 0)
	if b.hasRoom(b.now) {
		t.Error("the window wants more of a backlog that it cannot deliver")
	}
	b.expectPause(firstBackOff)
	b.expect("a1 b1", "", 0)

	b.push("a2 b2", 0)
	b.settle(b.pick(b.now), nil, b.now, 0) // the call itself fails
	b.push("c1", 0)
	b.expectPause(firstBackOff)
	b.expect("a2 b2 c1", "", 0)
}

func TestItemThatFailsEveryCallHoldsUpOnlyItsPublisher(t *testing.T) {
	b := newBench(t, "a1 b1 c1 a2 d1 b2 c2 d2")
	var taken []string
	// run lets a minute pass, in which a call fails if it has one of the poisoned.
	run := func(poisoned, want string) (failures int) {
		t.Helper()
		for end := b.now.Add(time.Minute); b.now.Before(end); b.now = b.now.Add(10 * time.Millisecond) {
			picked := b.pick(b.now)
			if len(picked.picked) == 0 {
				continue
			}
			var names []string
			for _, d := range b.request(picked, 0, nil).Deliveries {
				names = append(names, d.Message.Topic)
			}
			var receipts []*sdk.Receipt
			if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(poisoned, name) }) {
				failures++
			} else {
				taken, receipts = append(taken, names...), slices.Repeat([]*sdk.Receipt{{Outcome: sdk.Receipt_DONE}}, len(names))
			}
			b.settle(picked, receipts, b.now, 0)
			b.resize(picked, receipts != nil, receipts == nil, 0, time.Minute)
			b.removeFinished()
		}
		slices.SortStableFunc(taken, func(x, y string) int { return int(x[0]) - int(y[0]) })
		if got := strings.Join(taken, " "); got != want {
			t.Fatalf("the sink took [%s], want [%s]", got, want)
		}
		taken = nil
		return failures
	}
	run("a1 c2", "b1 b2 c1 d1 d2")
	b.push("b3", 0)
	b.expect("b3", "", 0) // at once, while the suspects back off
	if failures := run("a1", "c2"); failures > 15 {
		t.Errorf("%d calls failed in a minute", failures)
	}
	run("", "a1 a2")
}

func TestRetryAfterHoldsBackEveryPublisher(t *testing.T) {
	b := newBench(t, "a1 b1")
	b.expect("a1 b1", "a", time.Minute)
	b.push("b2", 0)
	b.expectPause(time.Minute)
	b.expect("a1 b2", "a", 48*time.Hour)
	b.expectPause(longestRetryAfter)
	b.expect("a1", "", 0)
}

func TestBatchIsBoundedInBytesButNeverEmpty(t *testing.T) {
	b := newBench(t, "")
	b.push("a1 a2 a3", batchBytes*2/5)
	b.push("a4", 2*batchBytes)
	for _, want := range []string{"a1 a2", "a3", "a4"} {
		b.expect(want, "", 0)
	}
	if b.bytes != 0 {
		t.Errorf("an empty window holds %d bytes", b.bytes)
	}
}

func TestBatchSizeFitsTheSinksSpeed(t *testing.T) {
	const timeout = 30 * time.Second
	for _, c := range []struct {
		each time.Duration
		want int
	}{{time.Microsecond, largestBatch}, {10 * time.Millisecond, 512}, {3 * time.Second, 4}, {20 * time.Second, 1}} {
		w := newWindow()
		for range 20 {
			took := time.Duration(w.size) * c.each
			w.resize(batch{picked: make([]int, w.size), full: true}, took < timeout, took >= timeout, min(took, timeout), timeout)
		}
		if w.size != c.want {
			t.Errorf("at %v an item, a batch has %d, want %d", c.each, w.size, c.want)
		}
	}
}

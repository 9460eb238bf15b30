package session

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
)

func numbered(n int) *message.Message {
	return &message.Message{Topic: fmt.Appendf(nil, "sensors/%d", n)}
}

func TestRecallDoesNotAllocate(t *testing.T) {
	c := &Conn{hub: &Hub{clock: alarm.NewClock(time.Now())}}
	messages := []*message.Message{numbered(0), numbered(1)}
	for _, msg := range messages {
		c.remember(access.Hooks{}, msg, nil, access.Indefinitely)
	}
	if allocations := testing.AllocsPerRun(10, func() {
		for _, msg := range messages {
			if _, ok := c.recall(access.Hooks{}, msg); !ok {
				t.Fatalf("%s is forgotten", msg.Topic)
			}
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestMemoIsBounded(t *testing.T) {
	for others, bound := range map[int]int{0: mostMemo, mostMemos: leastMemo} {
		h := &Hub{clock: alarm.NewClock(time.Now()), memos: others}
		c := &Conn{hub: h}
		for n := range 4000 {
			c.remember(access.Hooks{}, numbered(n), ungranted, access.Indefinitely)
			if refused, _ := c.recall(access.Hooks{}, numbered(n)); refused != ungranted {
				t.Fatalf("answer %d is not kept", n)
			}
		}
		size := 0
		for key, a := range c.memo.others {
			size += a.size(key)
		}
		if size > bound || size < bound/2 || h.memos != others+size {
			t.Errorf("beside %d bytes it takes %d, counted as %d; want nearly %d", others, size, h.memos-others, bound)
		}
		if c.dropMemo(); h.memos != others {
			t.Errorf("%d bytes are still counted", h.memos-others)
		}
	}
}

package engine

import (
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

// lagMemory bridges the read between two batches of a dispatcher that is behind.
const lagMemory = time.Second

// lag is how far a partition's dispatch is behind its publishers.
type lag struct {
	mu sync.Mutex
	// oldest is when the latest batch's first message was taken. finished is zero
	// while that batch is in hand.
	oldest, finished time.Time
}

func (l *lag) begin(records []storage.Record) {
	if len(records) == 0 {
		return
	}
	var (
		item message.Item
		msg  message.Message
	)
	for items := message.ReadRecord(records[0].Data); items.Next(&item); {
		if msg.Parse(item.Body) == nil && msg.Time != 0 {
			l.mu.Lock()
			l.oldest, l.finished = time.UnixMilli(msg.Time), time.Time{}
			l.mu.Unlock()
			return
		}
	}
}

func (l *lag) end(now func() time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.finished.IsZero() {
		l.finished = now()
	}
}

func (l *lag) at(now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.oldest.IsZero():
		return 0
	case l.finished.IsZero():
		return now.Sub(l.oldest)
	case now.Sub(l.finished) < lagMemory:
		return l.finished.Sub(l.oldest)
	}
	return 0
}

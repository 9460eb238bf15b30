package observe

import (
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/weirmq/weir/internal/control"
)

const (
	// Each cause has room of its own, so that a flood of one hides no other.
	clientsOfCause = 1000
	dropLifetime   = 24 * time.Hour
	detailLimit    = 1024
)

// Drop sums up what one client has lost for one cause.
type Drop struct {
	ClientID    string
	Cause       control.Cause
	Count       int64
	First, Last time.Time
	// Topic and Detail are the latest that were known.
	Topic, Detail string
}

// Drops remembers the clients that have most recently lost messages on this node.
type Drops struct {
	mu      sync.Mutex
	byCause map[control.Cause]*simplelru.LRU[string, *Drop]
}

func newDrops() *Drops { return &Drops{byCause: map[control.Cause]*simplelru.LRU[string, *Drop]{}} }

// Clip shortens a client's text as the log, drops and traces do.
func Clip(text string) string { return clipTo(text, textLimit) }

func clipTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func (d *Drops) observe(event control.Event) {
	if event.Kind != control.Dropped {
		return
	}
	clientID := Clip(event.ClientID)
	d.mu.Lock()
	defer d.mu.Unlock()
	clients := d.byCause[event.Cause]
	if clients == nil {
		clients, _ = simplelru.NewLRU[string, *Drop](clientsOfCause, nil) // it fails only for a size of 0
		d.byCause[event.Cause] = clients
	}
	drop, known := clients.Get(clientID)
	if !known || event.Time.Sub(drop.Last) > dropLifetime {
		drop = &Drop{ClientID: clientID, Cause: event.Cause, First: event.Time}
		clients.Add(clientID, drop)
	}
	drop.Count, drop.Last = drop.Count+int64(event.Count), event.Time
	if event.Topic != "" {
		drop.Topic = Clip(event.Topic)
	}
	if event.Detail != "" {
		drop.Detail = clipTo(event.Detail, detailLimit)
	}
}

// List returns them in no order.
func (d *Drops) List() (drops []Drop) {
	oldest := time.Now().Add(-dropLifetime)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, clients := range d.byCause {
		for _, drop := range clients.Values() {
			if drop.Last.After(oldest) {
				drops = append(drops, *drop)
			}
		}
	}
	return drops
}

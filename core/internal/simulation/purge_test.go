package simulation

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

// Each node publishes a topic anew while its expired message is being deleted.
func TestPurgeSparesWhatIsPublishedMeanwhile(t *testing.T) {
	const slow = 400 * time.Millisecond
	for _, c := range []struct {
		name string
		// ahead says that the new messages are on their way before the purge begins.
		ahead, crash bool
	}{
		{name: "after the last look"},
		{name: "before the first", ahead: true},
		{name: "while the purging node dies", crash: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			seeds(t, 2, func(t *testing.T, seed uint64) {
				var (
					deleting = make(chan *node, 1)
					want     []string
				)
				// Unless something stops them, the new messages land just before the deletes.
				delay := beforeWrite(func(n *node, change storage.Change) {
					switch {
					case change.Space != storage.Retained:
					case len(change.Value) == 0 && change.Key == "forgotten":
						select {
						case deleting <- n:
						default:
						}
						time.Sleep(3 * slow)
					case c.ahead && strings.HasSuffix(string(change.Value), "new"):
						time.Sleep(slow)
					}
				})
				simulate(t, seed, scenario{bare: true, tamper: delay, script: func(w *world) {
					want = w.purgeWhilePublishing(c.ahead, c.crash, deleting)
				}}, func(w *world) {
					w.await("only the new messages are stored", func() bool {
						w.sweep().Wait()
						return slices.Equal(slices.Sorted(slices.Values(w.cluster.Keys(storage.Retained))), want)
					})
					w.await("no notice or pledge is left", func() bool { return len(w.cluster.Keys(storage.Settings)) == 0 })
				})
			})
		})
	}
}

// purgeWhilePublishing returns the topics of the new messages.
func (w *world) purgeWhilePublishing(ahead, crash bool, deleting <-chan *node) (topics []string) {
	nodes := w.serving()
	old := w.client(nodes[0], "old")
	defer old.Close()
	for _, topic := range []string{"forgotten", nodes[0].name, nodes[1].name, nodes[2].name} {
		old.Publish(&codec.Publish{
			Topic: []byte(topic), Payload: []byte("old"), QoS: 1, Retain: true,
			Properties: codec.Properties{}.AddNumber(codec.PropMessageExpiry, 1),
		})
	}
	time.Sleep(2 * time.Second)

	var publishing sync.WaitGroup
	defer publishing.Wait()
	publish := func() {
		for _, n := range nodes {
			topics = append(topics, n.name)
			publisher := w.client(n, n.name)
			publishing.Go(func() {
				defer publisher.Close()
				publisher.Publish(&codec.Publish{Topic: []byte(n.name), Payload: []byte("new"), QoS: 1, Retain: true})
			})
		}
		slices.Sort(topics)
	}
	if ahead {
		publish()
		time.Sleep(50 * time.Millisecond)
	}
	defer w.sweep().Wait()
	w.await("the deletes are about to be written", func() bool { return len(deleting) > 0 })
	if purging := <-deleting; crash {
		purging.crash()
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n == purging })
	}
	if !ahead {
		publish()
	}
	return topics
}

func (w *world) sweep() *sync.WaitGroup {
	var sweeping sync.WaitGroup
	for _, n := range w.serving() {
		if e := n.engine.Load(); e != nil {
			sweeping.Go(e.Tick)
		}
	}
	return &sweeping
}

package conformance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// markerRoot starts the rig's own topics, which no filter of a test matches.
const markerRoot = "$marker/"

func (b *broker) newMarker() string {
	b.markers++
	return fmt.Sprintf("%s%d", markerRoot, b.markers)
}

// isOldSentinel reports whether p is one of the rig's own messages from before a
// crash, which may have forgotten that it was acknowledged.
func (b *broker) isOldSentinel(p *codec.Publish) bool {
	number, isMarker := strings.CutPrefix(string(p.Topic), markerRoot)
	n, _ := strconv.Atoi(number)
	return isMarker && p.QoS == 1 && n <= b.markersAtCrash
}

// expectQuiet requires that no message is on its way to c. Order holds only
// along one path, so it sends a sentinel along each: as a retained message, and
// at QoS 0 and 1 through every partition.
func (c *client) expectQuiet() {
	b := c.b
	b.t.Helper()
	topic := b.newMarker()
	subscribed := false
	b.throughEveryPartition(func(probe *client) {
		b.t.Helper()
		if !subscribed {
			subscribed = true
			probe.Publish(retained(topic, "sentinel", 1))
			c.Subscribe(topic, 1)
			c.expect(retained(topic, "sentinel", 1))
		}
		for qos := range byte(2) {
			probe.Publish(message(topic, "sentinel", qos))
			c.expect(message(topic, "sentinel", qos))
		}
	})
	c.Unsubscribe(topic)
}

// awaitDispatch returns once every acknowledged message is in its mailboxes.
func (b *broker) awaitDispatch() {
	b.t.Helper()
	topic := b.newMarker()
	witness := b.subscriber(v5, topic, topic, 1, persistent)
	b.throughEveryPartition(func(probe *client) {
		b.t.Helper()
		probe.Publish(message(topic, "sentinel", 1))
		witness.expect(message(topic, "sentinel", 1))
	})
	witness.disconnectWith(disconnectExpiring(0))
	b.awaitGoneForGood(topic)
}

// awaitGoneForGood returns once no crash can bring back a session that has ended.
func (b *broker) awaitGoneForGood(clientID string) {
	b.t.Helper()
	if clustered {
		b.awaitUnclaimed(clientID + "\x00")
		return
	}
	ctx, table := b.t.Context(), b.storage.Seams().Table
	b.await("its record is removed", func() bool {
		record, err := table.Get(ctx, storage.Sessions, clientID)
		return err == nil && record == nil
	})
	b.must("sync that", table.Write(ctx, []storage.Change{{Space: storage.Sessions, Key: clientID}}))
}

// throughEveryPartition calls publish, which must publish at QoS 1, with a
// client of each partition. It finds those by watching the log.
func (b *broker) throughEveryPartition(publish func(probe *client)) {
	b.t.Helper()
	use := func(id string) {
		b.t.Helper()
		probe := b.connect(v5, id)
		publish(probe)
		probe.disconnect()
	}
	if b.probes != nil {
		for _, id := range b.probes {
			use(id)
		}
		return
	}
	unseen := slices.Clone(b.appends)
	for n := 0; len(unseen) > 0; n++ {
		if n == 100 {
			b.t.Fatal("some partition takes the messages of no client")
		}
		before := map[*atomic.Int64]int64{}
		for _, appends := range unseen {
			before[appends] = appends.Load()
		}
		id := fmt.Sprint("probe-", n)
		use(id)
		unseen = slices.DeleteFunc(unseen, func(appends *atomic.Int64) bool { return appends.Load() > before[appends] })
		if len(unseen) < len(before) {
			b.probes = append(b.probes, id)
		}
	}
}

func disconnectExpiring(seconds uint32) *codec.Disconnect {
	return &codec.Disconnect{Properties: codec.Properties(nil).AddNumber(codec.PropSessionExpiry, seconds)}
}

// giveTurns gives the broker ample chances to do what it must not. Too few can
// only let a fault pass, never fail a sound broker.
func (c *client) giveTurns() {
	c.b.t.Helper()
	for range 100 {
		c.Ping()
	}
}

// answerBehind shuts a valve, runs provoke, and requires c to receive nothing
// until the valve opens again. It returns the packet that comes then.
func (c *client) answerBehind(v *valve, f fault, provoke func()) codec.Packet {
	b := c.b
	b.t.Helper()
	bystander := b.connect(v5, b.newMarker())
	v.shut(f)
	provoke()
	var (
		packet codec.Packet
		err    error
		early  bool
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		packet, err = c.Read()
		early = !v.isOpen()
	}()
	b.await("the write reaches storage", v.hasCaught)
	bystander.giveTurns()
	v.open()
	<-done
	b.must("read the answer", err)
	if early {
		b.t.Fatalf("got %s while writes were %s", wire.Describe(packet), f)
	}
	return packet
}

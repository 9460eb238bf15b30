package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// forward sends each node its part of a Plan, with every message in it once.
func (m *member) forward(ctx context.Context, partition int, plan *dispatch.Plan) error {
	// A reader that loaded its mailbox before the additions must be told of them.
	// It announced itself before that, though perhaps after the mirror caught up.
	unheardOf := func(d dispatch.Delivery) bool { return d.Epoch > m.mirror.Where(d.To).Epoch }
	if slices.ContainsFunc(plan.Deliveries, unheardOf) {
		if err := m.env.CatchUp(ctx, storage.Routes); err != nil {
			return err
		}
	}
	letters := map[uint64]*cluster.Letter{}
	for _, d := range plan.Deliveries {
		reader, count := m.mirror.Where(d.To), len(d.Transient)
		if d.Transient = m.leads[partition].withoutRepeats(&d, reader); len(d.Transient) < count {
			m.engine.emitDrop(d.To.Name, control.Offline, "", count-len(d.Transient))
		}
		node := reader.Node
		if node == 0 {
			m.engine.emitDrop(d.To.Name, control.Offline, "", len(d.Transient))
			continue
		}
		letter := letters[node]
		if letter == nil {
			letter = &cluster.Letter{Partition: partition, Last: plan.Last}
			letters[node] = letter
		}
		letter.Deliveries = append(letter.Deliveries, cluster.Delivery{ID: d.To.Mailbox.ID, Delivery: d})
	}
	for _, node := range slices.Sorted(maps.Keys(letters)) {
		if node != m.env.Self {
			m.post.Send(node, letters[node])
		}
	}
	if own := letters[m.env.Self]; own != nil {
		if err := m.receiveDeliveries(ctx, own); err != nil {
			return err
		}
	}
	return m.post.AwaitRoom(ctx)
}

// receive hands a letter's contents to the shards.
func (m *member) receive(ctx context.Context, letter *cluster.Letter) error {
	if letter.Call != nil {
		m.engine.calls.Receive(letter.Call)
		return nil
	}
	if len(letter.Deliveries) > 0 {
		return m.receiveDeliveries(ctx, letter)
	}
	// A group must know the member that joins it, and the member's node.
	if slices.ContainsFunc(letter.Notes, func(n cluster.Note) bool { return n.Kind == group.Join }) {
		if err := m.env.CatchUp(ctx, storage.Routes, storage.Members); err != nil {
			return err
		}
	}
	shards := m.engine.shards
	parts := make([]cluster.Letter, len(shards))
	for _, note := range letter.Notes {
		if route := m.mirror.Routes.Group(note.Name); route != nil {
			note.Group = route.To
			parts[route.To.Shard].Notes = append(parts[route.To.Shard].Notes, note)
		}
	}
	for _, loan := range letter.Loans {
		if i := loan.Seat.Shard; uint(i) < uint(len(shards)) {
			parts[i].Loans = append(parts[i].Loans, loan)
		}
	}
	for i, part := range parts {
		if len(part.Notes)+len(part.Loans) > 0 {
			shards[i].loop.Post(func() { shards[i].remote.open(part) })
		}
	}
	return nil
}

func (m *member) receiveDeliveries(ctx context.Context, letter *cluster.Letter) error {
	e := m.engine
	if uint(letter.Partition) >= uint(len(m.leads)) {
		e.log.Error("passing over a letter about a partition that does not exist", "partition", letter.Partition)
		return nil
	}
	l := m.leads[letter.Partition]
	if err := l.receiving.Take(ctx); err != nil {
		return err
	}
	defer l.receiving.Give()
	deliveries := make([]dispatch.Delivery, 0, len(letter.Deliveries))
	for _, d := range letter.Deliveries {
		for len(d.Transient) > 0 && d.Transient[0].Position <= l.received {
			d.Transient = d.Transient[1:]
		}
		if d.To = m.reader(d.ID); d.To != nil {
			deliveries = append(deliveries, d.Delivery)
		} else if gone := m.mirror.Owner(d.ID); gone != nil && gone.Stored {
			e.emitDrop(gone.Name, control.Offline, "", len(d.Transient))
		}
	}
	l.received = max(l.received, letter.Last)
	return e.partitions[letter.Partition].handOver(ctx, deliveries)
}

// reader finds a session of this node, or a group, by its ID.
func (m *member) reader(id storage.MailboxID) *dispatch.Destination {
	if d := m.engine.node.Routes.Owner(id); d != nil && !d.Shared {
		return d
	}
	if d := m.mirror.Routes.Owner(id); d != nil && d.Shared {
		return d
	}
	return nil
}

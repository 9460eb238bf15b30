package dispatch

import (
	"fmt"
	"iter"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trace"
)

const (
	entryWeight = 64
	// planWeight is where a Plan is cut off, which bounds the memory that a wide
	// fan-out takes.
	planWeight = 2 << 20
)

// Dispatcher reads one log partition. Going through the same records again from
// a Checkpoint is harmless, because mailboxes pass over what they have taken.
type Dispatcher struct {
	// Traces, if set, hear where each message goes.
	Traces *trace.Set

	partition int
	matcher   *Matcher
	planner   planner
	feeder    feeder
	memory    memory
}

// NewDispatcher resumes from a checkpoint, or from the start if it is nil.
// capacity bounds each DEVICE mailbox.
func NewDispatcher(matcher *Matcher, partition int, capacity storage.Capacity, checkpoint []byte) (*Dispatcher, error) {
	d := &Dispatcher{
		partition: partition,
		matcher:   matcher,
		planner:   planner{capacity: capacity, slots: map[*Destination]int32{}},
	}
	if err := d.memory.load(checkpoint); err != nil {
		return nil, fmt.Errorf("the cursor of log partition %d: %w", partition, err)
	}
	return d, nil
}

// Next returns the offset to read from.
func (d *Dispatcher) Next() uint64 { return d.memory.next }

// Checkpoint returns the state to resume from, once every Plan so far is
// durable.
func (d *Dispatcher) Checkpoint() []byte { return d.memory.save() }

// CheckpointOffset returns the Next of the Dispatcher that made a checkpoint.
func CheckpointOffset(checkpoint []byte) uint64 {
	r := pack.ReadVersion(checkpoint, checkpointVersion)
	return r.Number()
}

// Plans yields what to do with the records from Next up to next. Each Plan must
// be carried out before the one after it. A caller that stops early must not
// use the Dispatcher again.
func (d *Dispatcher) Plans(records []storage.Record, next uint64) iter.Seq[*Plan] {
	return func(yield func(*Plan) bool) {
		d.feeder.use(d.matcher.routes.Sinks())
		flush := func() bool {
			defer d.planner.reset()
			defer d.feeder.reset()
			plan := d.planner.finish()
			d.feeder.finish(plan, d.partition)
			return yield(plan)
		}
		for _, record := range records {
			if !d.plan(record, flush) {
				return
			}
		}
		if flush() {
			d.memory.next = next
		}
	}
}

func (d *Dispatcher) plan(record storage.Record, flush func() bool) bool {
	var (
		item message.Item
		msg  message.Message
	)
	items := message.ReadRecord(record.Data)
	if items.Err() == nil && d.memory.repeats(items.Writer, items.Serial) {
		return true
	}
	for index := 0; items.Next(&item); index++ {
		if !d.memory.admits(&item) {
			continue
		}
		if err := msg.Parse(item.Body); err != nil {
			d.passOver(record, err)
			continue
		}
		position := message.Position(record.Offset, index)
		if item.Kind != message.ClientEvent {
			hits := d.matcher.Match(&msg, d.partition, record.Offset)
			if d.Traces != nil && d.Traces.On() {
				TraceHits(d.Traces, &msg, hits)
			}
			d.planner.add(position, msg.QoS, item.Body, hits, d.matcher.repeated)
		}
		if d.feeder.sinks != nil {
			if item.Kind != message.Plain || !d.matcher.repeated || !d.feeder.goesOn(&items, position, &msg) {
				d.feeder.add(&items, index, position, item.Kind, &msg)
			}
			d.planner.plan.Weight += d.feeder.weight(len(item.Body))
		}
		if d.planner.plan.Weight >= planWeight && !flush() {
			return false
		}
	}
	if err := items.Err(); err != nil {
		d.passOver(record, err)
	}
	return true
}

func (d *Dispatcher) passOver(record storage.Record, err error) {
	err = fmt.Errorf("log partition %d, offset %d: %w", d.partition, record.Offset, err)
	d.planner.plan.Unreadable = append(d.planner.plan.Unreadable, err)
}

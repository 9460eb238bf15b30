package session

import (
	"maps"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// recordSize is where a record is cut off, unless one message is larger.
	recordSize = 256 << 10
	// A publisher waits while the log has yet to confirm this much of its own, or
	// of its whole Hub's.
	maxUnconfirmedEach = 1 << 20
	maxUnconfirmed     = 16 << 20
	// replyCost is what a waiting reply counts for beside its message.
	replyCost = 32
	// turnAllowance bounds the bytes that one turn's unlogged messages fan out to,
	// each copy counting for copyCost beside its own. One read can hold thousands
	// of messages, each for thousands of subscribers.
	turnAllowance = 8 << 20
	copyCost      = 64
)

// Batch is what one turn of an event loop has for one log partition.
type Batch struct {
	Records [][]byte
	// Retained are stored before Receipts, and those before Records.
	Retained, Receipts []storage.Change

	serial uint64
	began  time.Duration
	// items counts those in the last record, and size the bytes in all.
	items, size int
	sizeHint    int
	replies     []reply
	then        []func()
}

// reply is due to a client once its batch is confirmed. A refusal waits in line
// too, as replies keep the order of the packets (MQTT-4.6.0-2).
type reply struct {
	conn   *Conn
	cost   int32
	id     uint16
	kind   codec.Type // 0 for QoS 0
	reason codec.Reason
}

// intake gathers what clients publish into batches, and follows each batch until
// it is dispatched.
type intake struct {
	lanes       []lane
	unconfirmed int
	throttled   []*Conn
	// spent is this turn's use of its allowance; resting wait for the next.
	spent   int
	resting []*Conn
	// unfinished are those of them that are in the middle of taking a screening.
	unfinished []*Conn
	// trailing has the last batch of clients that left with one undispatched,
	// which their next connection's QoS 0 messages must not overtake.
	trailing map[string]uint64
}

// lane leads to one partition. Its batches are numbered from 1.
type lane struct {
	open       *Batch
	lastSerial uint64
	lastSize   int
	spare      []reply
	confirmed  fifo.Queue[confirmedBatch]
	dispatched uint64
}

type confirmedBatch struct{ serial, end uint64 }

func (h *Hub) batchFor(clientID string) *Batch {
	return h.intake.batch(dispatch.Place(clientID, h.node.Partitions))
}

func (in *intake) batch(partition int) *Batch {
	l := &in.lanes[partition]
	if l.open == nil {
		l.lastSerial++
		l.open = &Batch{serial: l.lastSerial, sizeHint: l.lastSize, replies: l.spare}
		l.spare = nil
	}
	return l.open
}

// add logs an item, and the retained copy of its message. It returns the size.
func (b *Batch) add(kind message.ItemKind, guard message.Guard, msg *message.Message) int {
	room := message.ItemOverhead
	if msg != nil {
		room += msg.Size()
	}
	last := len(b.Records) - 1
	if last < 0 || b.items == message.MaxItems || len(b.Records[last])+room > cap(b.Records[last]) {
		// Starting another record is cheaper than growing this one.
		size := max(room, min(recordSize, max(b.size, b.sizeHint)))
		if room >= message.Large { // the next is likely to be as large
			size -= size % room
		}
		b.Records = append(b.Records, message.NewRecord(size))
		b.items = 0
		last++
	}
	before := len(b.Records[last])
	record := message.AppendItem(b.Records[last], kind, guard, msg)
	b.Records[last] = record
	b.items++
	b.size += len(record) - before

	if msg != nil && msg.Retain {
		b.retain(msg, record[len(record)-msg.Size():len(record):len(record)])
	}
	return len(record) - before
}

func (b *Batch) retain(msg *message.Message, body []byte) {
	if len(msg.Payload) == 0 { // it clears the topic (MQTT-3.3.1-6)
		body = nil
	}
	b.Retained = append(b.Retained, storage.Change{Space: storage.Retained, Key: string(msg.Topic), Value: body})
}

// await has a reply sent once the connection's open batch, to which it has just
// added size bytes, is confirmed.
func (c *Conn) await(size int, kind codec.Type, id uint16, reason codec.Reason) {
	in := &c.hub.intake
	b := in.batch(int(c.in.partition))
	cost := size + replyCost
	b.replies = append(b.replies, reply{c, int32(cost), id, kind, reason})
	c.in.unconfirmed += cost
	c.in.lastBatch = b.serial
	in.unconfirmed += cost
}

// throttle stops reading from c if the log is too far behind, and reports that.
func (c *Conn) throttle() bool {
	in := &c.hub.intake
	if c.in.unconfirmed < maxUnconfirmedEach && in.unconfirmed < maxUnconfirmed {
		return false
	}
	c.hold(heldForLog)
	in.throttled = append(in.throttled, c)
	return true
}

func (c *Conn) spend(cost int) {
	in := &c.hub.intake
	if in.spent += cost; in.spent >= turnAllowance && c.phase != closed {
		c.hold(heldForTurn)
		in.resting = append(in.resting, c)
	}
}

// behind reports whether c has logged something that is not yet dispatched.
func (c *Conn) behind() bool {
	return c.in.lastBatch > c.hub.intake.lanes[c.in.partition].dispatched
}

func (in *intake) welcome(c *Conn) {
	c.in.partition = int32(dispatch.Place(c.clientID, len(in.lanes)))
	c.in.lastBatch = in.trailing[c.clientID]
}

func (in *intake) forget(c *Conn) {
	if c.behind() {
		in.trailing[c.clientID] = c.in.lastBatch
	}
	if c.holds&heldForLog != 0 {
		in.throttled = slices.DeleteFunc(in.throttled, func(other *Conn) bool { return other == c })
	}
}

// EndTurn hands this turn's batches to the log.
func (h *Hub) EndTurn() {
	for _, c := range h.intake.resting {
		c.release(heldForTurn)
	}
	h.intake.spent, h.intake.resting = 0, nil
	h.resumeScreenings()
	for _, then := range h.onceWritten {
		h.write(then)
	}
	h.onceWritten = nil
	for partition := range h.intake.lanes {
		l := &h.intake.lanes[partition]
		if b := l.open; b != nil {
			l.open, l.lastSize = nil, b.size+b.size/8+message.ItemOverhead
			b.began = h.clock.Elapsed()
			h.host.Append(partition, b, func(end uint64) { h.confirm(l, b, end) })
		}
	}
}

// Busy reports whether EndTurn has work.
func (h *Hub) Busy() bool {
	for i := range h.intake.lanes {
		if h.intake.lanes[i].open != nil {
			return true
		}
	}
	return len(h.onceWritten) > 0
}

func (h *Hub) confirm(l *lane, b *Batch, end uint64) {
	in := &h.intake
	l.confirmed.Push(confirmedBatch{b.serial, end})
	if b.size > 0 {
		h.Counts.StoreLatency.Observe((h.clock.Elapsed() - b.began).Microseconds())
	}
	for _, r := range b.replies {
		c := r.conn
		c.in.unconfirmed -= int(r.cost)
		in.unconfirmed -= int(r.cost)
		if r.kind != 0 && c.phase != closed {
			c.reply(r.kind, r.id, r.reason)
		}
	}
	clear(b.replies)
	l.spare = b.replies[:0]
	for _, then := range b.then {
		then()
	}
	if in.unconfirmed < maxUnconfirmed {
		for _, c := range in.throttled {
			c.release(heldForLog)
		}
		in.throttled = nil
	}
}

// Dispatched says that this Hub has been handed its deliveries from a partition
// up to the offset next, and that those for other Hubs are on their way.
func (h *Hub) Dispatched(partition int, next uint64) {
	in := &h.intake
	l := &in.lanes[partition]
	before := l.dispatched
	for l.confirmed.Len() > 0 && l.confirmed.At(0).end <= next {
		l.dispatched = l.confirmed.Pop().serial
	}
	if l.dispatched > before && len(in.trailing) > 0 {
		maps.DeleteFunc(in.trailing, func(clientID string, serial uint64) bool {
			return serial <= in.lanes[dispatch.Place(clientID, len(in.lanes))].dispatched
		})
	}
}

// Publish logs messages from inside the program and calls done once they are
// stored. It takes none, and returns false, while the log is too far behind.
func (h *Hub) Publish(origin string, messages []message.Message, done func()) bool {
	if h.intake.unconfirmed >= maxUnconfirmed {
		return false
	}
	b, sender, size := h.batchFor(origin), message.NewSender("", "", origin, 0), 0
	for _, msg := range messages {
		msg.Sender, msg.Time = sender, h.clock.Millis()
		size += b.add(message.Plain, message.Guard{}, &msg)
	}
	h.Counts.MessagesIn += int64(len(messages))
	h.intake.unconfirmed += size
	b.then = append(b.then, func() {
		h.intake.unconfirmed -= size
		done()
	})
	return true
}

package mqtt

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

// Packet IDs ascend within these ranges, and start again once all are answered.
// So they tell the order of the messages that a lost connection has left open.
const (
	// exactlyOnceIDs are those of QoS 2, from 1.
	exactlyOnceIDs = 256
	// lastPublishID ends those of QoS 1. The rest are for subscribing.
	lastPublishID = 50_000
)

const (
	// exactlyOnceWindow is small, as brokers take few such messages at once and
	// MQTT 3.1.1 cannot say so.
	exactlyOnceWindow = 16
	flightBytes       = 1 << 20
)

// flight is the messages that are sent and not yet settled, oldest first. All
// have QoS 2 or none has: a broker may hold such a message back until PUBREL, and
// let others pass it.
type flight struct {
	conn        *conn
	exactlyOnce bool
	open        []exchange
	// firstID is the packet ID of open[0].
	firstID int
	bytes   int
	unsent  bytes.Buffer
}

type exchange struct {
	item, bytes int
	sent        time.Time
	// QoS 0 has no acknowledgement. That of a later message, or the answer to a
	// later ping, shows that the broker has read it.
	unacknowledged bool
	ping           uint64
	final          bool
	code           byte
	// echo is the message, if the broker is expected to send it back.
	echo *packets.Publish
}

// admits reports whether a message can follow those that are open.
func (f *flight) admits(p *packets.Publish, window int) bool {
	last := lastPublishID
	if f.exactlyOnce {
		last, window = exactlyOnceIDs, min(window, exactlyOnceWindow)
	}
	return len(f.open) == 0 ||
		f.exactlyOnce == (p.QoS == 2) && len(f.open) < window && f.firstID+len(f.open) <= last && f.bytes < flightBytes
}

// add returns an error if the message can never be sent.
func (f *flight) add(item int, p *packets.Publish) error {
	if len(f.open) == 0 {
		if f.exactlyOnce, f.firstID = p.QoS == 2, 1; !f.exactlyOnce {
			f.firstID += exactlyOnceIDs
		}
	}
	p.PacketID = uint16(f.firstID + len(f.open))
	before := f.unsent.Len()
	err := encode(&f.unsent, p, f.conn.version)
	size := f.unsent.Len() - before
	if err == nil && size > f.conn.packetSize {
		err = fmt.Errorf("the packet has %d bytes, and the broker takes %d", size, f.conn.packetSize)
	}
	if err != nil {
		f.unsent.Truncate(before)
		return err
	}
	f.open, f.bytes = append(f.open, exchange{item: item, bytes: size, sent: time.Now(), unacknowledged: p.QoS == 0}), f.bytes+size
	return nil
}

// flush writes what was added.
func (f *flight) flush() {
	if f.unsent.Len() == 0 {
		return
	}
	f.conn.write(f.unsent.Bytes())
	f.unsent.Reset()
	if last := &f.open[len(f.open)-1]; last.unacknowledged {
		last.ping = f.conn.ping()
	}
}

// land waits for the oldest exchange to be final, and removes all that are so from
// there on. It returns an error if the connection ends first.
func (f *flight) land() ([]exchange, error) {
	for c := f.conn; ; {
		// What came before the end counts, so the end is looked at first.
		ended := context.Cause(c.life)
		for len(c.answers) > 0 {
			f.take(<-c.answers)
		}
		if count := f.finished(); count > 0 {
			landed := f.open[:count]
			f.open, f.firstID = f.open[count:], f.firstID+count
			for _, e := range landed {
				f.bytes -= e.bytes
			}
			return landed, nil
		}
		if ended != nil {
			return nil, ended
		}
		select {
		case p := <-c.answers:
			f.take(p)
		case <-c.pong:
		case <-c.life.Done():
		}
	}
}

func (f *flight) finished() (count int) {
	pongs := f.conn.pongs.Load()
	for i, e := range f.open {
		if e.final || e.ping != 0 && e.ping <= pongs {
			count = i + 1
		} else if !e.unacknowledged {
			break
		}
	}
	return count
}

func (f *flight) take(packet packets.Packet) {
	var id uint16
	var code byte
	switch p := packet.(type) {
	case *packets.Puback:
		id, code = p.PacketID, p.ReasonCode
	case *packets.Pubcomp:
		id = p.PacketID
	case *packets.Pubrec:
		if id, code = p.PacketID, p.ReasonCode; code < failure {
			f.conn.send(&packets.Pubrel{PacketID: id, Properties: &packets.Properties{}})
			return
		}
	}
	if place := int(id) - f.firstID; place >= 0 && place < len(f.open) {
		f.open[place].final, f.open[place].code = true, code
	}
}

// drain waits until nothing is open, and ignores the answers.
func (f *flight) drain() (err error) {
	for len(f.open) > 0 && err == nil {
		_, err = f.land()
	}
	return err
}

// releaseAll sends PUBREL for every packet ID of QoS 2.
func releaseAll(c *conn) error {
	var releases []packets.Packet
	for id := range uint16(exactlyOnceIDs) {
		releases = append(releases, &packets.Pubrel{PacketID: id + 1, Properties: &packets.Properties{}})
	}
	c.send(releases...)
	return (&flight{conn: c, firstID: 1, open: make([]exchange, exactlyOnceIDs)}).drain()
}

package mqtt

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/eclipse/paho.golang/packets"
)

// wave is messages that are written together: all at QoS 2, or none. The packet
// ID of each follows from its place.
type wave struct {
	exactlyOnce bool
	data        bytes.Buffer
	items       []int
	answers     []answer
}

type answer struct {
	// byPing is for QoS 0, which has no acknowledgement. The answer to a ping that
	// follows it shows that the broker has read it.
	byPing bool
	final  bool
	code   byte
}

func (w *wave) firstID() int {
	if w.exactlyOnce {
		return 1
	}
	return 1 + exactlyOnceIDs
}

// add returns an error if the message can never be sent.
func (w *wave) add(item int, p *packets.Publish, t terms) error {
	w.exactlyOnce = p.QoS == 2
	p.PacketID = uint16(w.firstID() + len(w.items))
	before := w.data.Len()
	err := encode(&w.data, p, t.version)
	if size := w.data.Len() - before; err == nil && size > t.packetSize {
		err = fmt.Errorf("the packet has %d bytes, and the broker takes %d", size, t.packetSize)
	}
	if err != nil {
		w.data.Truncate(before)
		return err
	}
	w.items, w.answers = append(w.items, item), append(w.answers, answer{byPing: p.QoS == 0})
	return nil
}

// exchange returns once every answer is final, or with why the connection ended.
func (w *wave) exchange(c *conn) error {
	c.write(w.data.Bytes())
	var ping uint64
	if slices.ContainsFunc(w.answers, func(a answer) bool { return a.byPing }) {
		ping = c.ping()
	}
	return w.await(c, ping)
}

func (w *wave) await(c *conn, ping uint64) error {
	for first := 0; ; {
		// What came before the end counts, so the end is looked at first.
		ended := context.Cause(c.life)
		for len(c.answers) > 0 {
			w.take(c, <-c.answers)
		}
		for ; first < len(w.answers); first++ {
			a := &w.answers[first]
			if a.final = a.final || a.byPing && c.pongs.Load() >= ping; !a.final {
				break
			}
		}
		if first == len(w.answers) {
			return nil
		}
		if ended != nil {
			return ended
		}
		select {
		case p := <-c.answers:
			w.take(c, p)
		case <-c.pong:
		case <-c.life.Done():
		}
	}
}

func (w *wave) take(c *conn, packet packets.Packet) {
	var id uint16
	var code byte
	switch p := packet.(type) {
	case *packets.Puback:
		id, code = p.PacketID, p.ReasonCode
	case *packets.Pubcomp:
		id = p.PacketID
	case *packets.Pubrec:
		if id, code = p.PacketID, p.ReasonCode; code < failure {
			c.send(&packets.Pubrel{PacketID: id, Properties: &packets.Properties{}})
			return
		}
	}
	if place := int(id) - w.firstID(); place >= 0 && place < len(w.answers) {
		w.answers[place] = answer{final: true, code: code}
	}
}

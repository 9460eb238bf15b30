package session

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// rewind orders a stream's delivered messages to be sent again. The Table keeps
// the last order, and the reader's state says which it has begun and how far it
// has come, so a crash neither loses an order nor obeys it twice.
//
// Publishers' clocks and partitions' lags differ, so a stream is not sorted by
// time. It is read from its start, and the older messages are passed over.
type rewind struct {
	id uint64
	// to is a stamp.
	to int64
}

// A reader's state has these among its groups' marks. No group has such an ID.
var rewindMark, rewindPlace = storage.MailboxID{15: 1}, storage.MailboxID{15: 2}

// rewindKey is as a receiptKey without a packet ID.
func rewindKey(clientID string, mailbox storage.MailboxID) string {
	return clientID + "\x00" + string(mailbox[:])
}

func parseRewind(value []byte) (*rewind, error) {
	r := pack.ReadVersion(value, recordVersion)
	return &rewind{id: r.Number(), to: int64(r.Number())}, r.Err()
}

func (s *Session) recoverRewind(value []byte) error {
	order, err := parseRewind(value)
	if err != nil {
		return fmt.Errorf("the rewind of %q: %w", s.self.Name, err)
	}
	s.rewind = order
	return nil
}

func (s *Session) orderRewind(to time.Time, done func(error)) {
	if s.self.Mailbox.Kind != storage.Stream {
		done(control.Refusal("only a persistent APPLICATION session keeps the messages that it has been sent"))
		return
	}
	id := s.hub.host.NewID()
	order := &rewind{id: binary.BigEndian.Uint64(id[8:]) | 1, to: max(0, s.hub.clock.Timeline.First(to.UnixMilli()))}
	value := pack.Number(pack.Number([]byte{recordVersion}, order.id), order.to)
	s.hub.write(func() {
		s.rewind = order
		if c := s.conn; c != nil && c.out.cursor.Loaded() {
			c.out.cursor.Rewind(0)
		}
		done(nil)
	}, storage.Change{Space: storage.Sessions, Key: rewindKey(s.self.Name, s.self.Mailbox.ID), Value: value})
}

func (c *Conn) appendRewind(state []byte) []byte {
	if order := c.session.rewind; order != nil {
		state = pack.Number(append(state, rewindMark[:]...), order.id)
	}
	if cursor := c.out.cursor; cursor.Repeating() {
		state = pack.Number(append(state, rewindPlace[:]...), cursor.Place())
	}
	return state
}

func (c *Conn) resumeRewind(marks map[storage.MailboxID]uint64) {
	switch order := c.session.rewind; {
	case order == nil:
	case marks[rewindMark] != order.id:
		c.out.cursor.Rewind(0)
	case marks[rewindPlace] != 0:
		c.out.cursor.Rewind(marks[rewindPlace])
	}
}

// repeat sends a delivered message again, if it is due. One that has expired is no
// loss, so it is not counted as a drop.
func (c *Conn) repeat(msg *message.Message, tag dispatch.Tag) {
	if msg.Time >= c.session.rewind.to && !msg.Expired(c.hub.clock.Millis()) {
		c.startStale(msg, tag, 0, lent{})
	}
}

package session

import (
	"encoding/binary"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

// noteRetained follows the storing of a persistent session's retained copy.
//
// The dispatcher drops a QoS 2 message that is repeated after a restart, but by
// then its copy would have replaced a newer one. So a receipt, kept until PUBREL,
// says that the copy is stored. A repeated QoS 1 message voids the receipts, as it
// may have replaced the copies of the messages that followed it.
func (s *Session) noteRetained(b *Batch, p header) {
	_, stored := s.receipts[p.id]
	switch {
	case p.qos == 2 && stored:
		b.Retained = b.Retained[:len(b.Retained)-1]
	case p.qos == 2:
		s.keepReceipt(p.id)
		b.Receipts = append(b.Receipts, storage.Change{Space: storage.Sessions, Key: s.receiptKey(p.id), Value: []byte{recordVersion}})
	case p.dup:
		for id := range s.receipts {
			s.returnReceipt(b, id)
		}
	}
}

// owesRetained reports whether a repeat has a retained copy whose receipt is void.
func (s *Session) owesRetained(p header, msg *message.Message) bool {
	_, stored := s.receipts[p.id]
	return !stored && msg.Retain && s.persistent()
}

// retainAgain stores the copy of a repeat that is not logged, if that is owed, and
// returns the size.
func (c *Conn) retainAgain(p header, msg *message.Message) int {
	s := c.session
	if !s.owesRetained(p, msg) {
		return 0
	}
	b := c.hub.intake.batch(int(c.in.partition))
	b.retain(msg, msg.Own())
	s.noteRetained(b, p)
	return len(msg.Body)
}

func (s *Session) keepReceipt(id uint16) {
	if s.receipts == nil {
		s.receipts = map[uint16]struct{}{}
	}
	s.receipts[id] = struct{}{}
}

func (s *Session) returnReceipt(b *Batch, id uint16) {
	if _, kept := s.receipts[id]; kept {
		delete(s.receipts, id)
		b.Receipts = append(b.Receipts, storage.Change{Space: storage.Sessions, Key: s.receiptKey(id)})
	}
}

// receiptKey sorts right after its session's record, as no client ID has a NUL.
func (s *Session) receiptKey(id uint16) string {
	key := append(append([]byte(s.self.Name), 0), s.self.Mailbox.ID[:]...)
	return string(binary.BigEndian.AppendUint16(key, id))
}

// receiptID is 0 for a key that is too short to have one.
func receiptID(key []byte) uint16 {
	if len(key) < 2 {
		return 0
	}
	return binary.BigEndian.Uint16(key[len(key)-2:])
}

func (h *Hub) recoverReceipt(clientID string, key []byte) {
	id := receiptID(key)
	if s := h.sessions[clientID]; s != nil && s.receiptKey(id) == string(key) {
		s.keepReceipt(id)
	} else {
		h.write(nil, storage.Change{Space: storage.Sessions, Key: string(key)})
	}
}

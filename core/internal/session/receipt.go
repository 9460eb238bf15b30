package session

import (
	"encoding/binary"

	"github.com/weirmq/weir/core/internal/storage"
)

// retainOnce follows the logging of a persistent session's retained QoS 2
// message. The dispatcher drops a repeat after a restart, but by then its copy
// would have replaced a newer one. So a receipt, kept until PUBREL, says that the
// copy has been stored.
func (s *Session) retainOnce(b *Batch, id uint16) {
	if _, stored := s.receipts[id]; stored {
		b.Retained = b.Retained[:len(b.Retained)-1]
		return
	}
	s.keepReceipt(id)
	b.Receipts = append(b.Receipts, storage.Change{Space: storage.Sessions, Key: s.receiptKey(id), Value: []byte{recordVersion}})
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

func (h *Hub) recoverReceipt(clientID string, key []byte) {
	id := binary.BigEndian.Uint16(key[len(key)-2:]) // it has a client ID and a NUL at least
	if s := h.sessions[clientID]; s != nil && s.receiptKey(id) == string(key) {
		s.keepReceipt(id)
	} else {
		h.write(nil, storage.Change{Space: storage.Sessions, Key: string(key)})
	}
}

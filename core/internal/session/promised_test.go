package session

import (
	"net/netip"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	mailbox := storage.Mailbox{ID: storage.MailboxID{1, 15: 2}, Kind: storage.Stream}
	record := sessionRecord{mailbox: mailbox, epoch: 3, expiry: 4, offlineSince: 5, client: access.Client{
		Username: "user", Listener: "listener", Remote: netip.MustParseAddrPort("192.0.2.7:1883"), Version: codec.V5, ServerName: "server",
		Grant: &access.Grant{Identity: "identity", Application: true},
	}}
	compat.Growable(t, "session", record.change("client").Value, func(data []byte) ([]byte, error) {
		read, err := parseSession(data)
		return read.change("client").Value, err
	})

	body := new(message.Message{Topic: []byte("t")}).Own()
	last := (&will{id: [16]byte{6}, clientID: "client", session: mailbox.ID, delay: 7, lostAt: 8, body: body}).record()
	compat.Encoding(t, "will's key", last.Key)
	compat.Growable(t, "will", last.Value, func(data []byte) ([]byte, error) {
		read, err := parseWill([]byte(last.Key), data)
		if err != nil {
			return nil, err
		}
		return read.record().Value, nil
	})

	c := &Conn{session: &Session{rewind: &rewind{id: 9}}}
	c.session.self.Name, c.session.self.Mailbox = "client", mailbox
	compat.Encoding(t, "receipt's key", c.session.receiptKey(300))
	compat.Encoding(t, "rewind's key", rewindKey("client", mailbox.ID))

	c.out.cursor, c.out.lastHeld = new(stream.Cursor), 10
	for i, awaits := range []codec.Type{codec.TypePuback, codec.TypePubrec, codec.TypePubcomp} {
		c.out.window.add(flight{seq: uint64(20 + i), awaits: awaits})
	}
	c.out.replays = []*replay{{route: &dispatch.Route{Filter: "a/#"}, sent: "a/b"}}
	c.out.seats = map[storage.MailboxID]*seat{mailbox.ID: {taken: 11}}
	var progress storage.Progress
	c.Describe(&progress)
	compat.Encoding(t, "session's progress", progress.State)
}

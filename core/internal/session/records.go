package session

import (
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// recordVersion leads each Table record. Fields may be added at the end without
// changing it.
const recordVersion = 1

// sessionRecord is stored under the client ID.
type sessionRecord struct {
	mailbox storage.Mailbox
	epoch   uint64
	expiry  uint32
	// offlineSince is in Unix milliseconds, and 0 while it is connected.
	offlineSince int64
	// With these it can be authorized anew while it is offline.
	username, listener, remote string
	grant                      []byte
}

func (s *Session) record(c *Conn, offlineSince int64) storage.Change {
	return sessionRecord{
		mailbox: s.self.Mailbox, epoch: s.epoch, expiry: s.expiry, offlineSince: offlineSince,
		username: c.username, listener: c.listener, remote: c.remote.String(), grant: c.grant.Append(nil),
	}.change(s.self.Name)
}

func (r sessionRecord) change(clientID string) storage.Change {
	data := appendMailbox([]byte{recordVersion}, r.mailbox)
	data = pack.Number(pack.Number(pack.Number(data, r.epoch), r.expiry), r.offlineSince)
	data = pack.Bytes(pack.Bytes(pack.Bytes(data, r.username), r.listener), r.remote)
	return storage.Change{Space: storage.Sessions, Key: clientID, Value: pack.Bytes(data, r.grant)}
}

func parseSession(data []byte) (sessionRecord, error) {
	r := pack.ReadVersion(data, recordVersion)
	record := sessionRecord{
		mailbox: readMailbox(&r), epoch: r.Number(), expiry: uint32(r.Number()), offlineSince: int64(r.Number()),
		username: r.Text(), listener: r.Text(), remote: r.Text(), grant: r.Bytes(),
	}
	return record, r.Err()
}

func appendMailbox(data []byte, m storage.Mailbox) []byte {
	return pack.Number(append(data, m.ID[:]...), m.Kind)
}

func readMailbox(r *pack.Reader) storage.Mailbox {
	return storage.Mailbox{ID: r.ID(), Kind: storage.Kind(r.Number())}
}

// routeKey starts with the session's ID, not the client's, so that a record which
// a crash leaves behind can never join a later session.
func (s *Session) routeKey(filter string) string { return string(s.self.Mailbox.ID[:]) + filter }

func (s *Session) routeRecord(route *dispatch.Route) storage.Change {
	data := appendMailbox([]byte{recordVersion}, route.To.Mailbox)
	data = pack.Flag(pack.Bytes(data, route.Tag), route.NoLocal)
	data = pack.Number(data, len(route.Since))
	for _, offset := range route.Since {
		data = pack.Number(data, offset)
	}
	data = pack.Number(data, len(route.Withheld))
	for _, filter := range route.Withheld {
		data = pack.Bytes(data, filter)
	}
	return storage.Change{Space: storage.Routes, Key: s.routeKey(route.Filter), Value: data}
}

// parseRoute returns a route that leads nowhere yet, and the mailbox that it
// led to: the session's, or a group's.
func parseRoute(filter string, data []byte) (*dispatch.Route, storage.Mailbox, error) {
	r := pack.ReadVersion(data, recordVersion)
	mailbox := readMailbox(&r)
	route := &dispatch.Route{Filter: filter, Tag: dispatch.Tag(r.Text()), NoLocal: r.Flag()}
	for range r.Count() {
		route.Since = append(route.Since, r.Number())
	}
	for range r.Count() {
		route.Withheld = append(route.Withheld, r.Text())
	}
	if route.Tag == "" {
		r.Fail(storage.ErrCorrupt)
	}
	return route, mailbox, r.Err()
}

func (w *will) removal() storage.Change {
	return storage.Change{Space: storage.Wills, Key: string(w.id[:])}
}

func (w *will) record() storage.Change {
	data := append(pack.Bytes([]byte{recordVersion}, w.clientID), w.session[:]...)
	change := w.removal()
	change.Value = pack.Bytes(pack.Number(pack.Number(data, w.delay), w.lostAt), w.body)
	return change
}

func parseWill(key, data []byte) (*will, error) {
	id, r := pack.Read(key), pack.ReadVersion(data, recordVersion)
	w := &will{
		id: id.ID(), clientID: r.Text(), session: r.ID(),
		delay: uint32(r.Number()), lostAt: int64(r.Number()), body: []byte(r.Text()),
	}
	for _, err := range []error{id.Err(), r.Err(), new(message.Message).Parse(w.body)} {
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

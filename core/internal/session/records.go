package session

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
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
	// With this it can be authorized anew while it is offline. Its ID is the key.
	client access.Client
}

func (s *Session) record(c *Conn, offlineSince int64) storage.Change {
	return sessionRecord{
		mailbox: s.self.Mailbox, epoch: s.epoch, expiry: s.expiry, offlineSince: offlineSince, client: *c.describe(),
	}.change(s.self.Name)
}

func (r sessionRecord) change(clientID string) storage.Change {
	c := r.client
	data := pack.Mailbox([]byte{recordVersion}, r.mailbox)
	data = pack.Number(pack.Number(pack.Number(data, r.epoch), r.expiry), r.offlineSince)
	data = pack.Bytes(pack.Bytes(pack.Bytes(data, c.Username), c.Listener), c.Remote.String())
	data = pack.Bytes(pack.Number(pack.Bytes(data, c.Grant.Append(nil)), c.Version), c.ServerName)
	return storage.Change{Space: storage.Sessions, Key: clientID, Value: data}
}

func parseSession(data []byte) (sessionRecord, error) {
	r := pack.ReadVersion(data, recordVersion)
	record := sessionRecord{
		mailbox: r.Mailbox(), epoch: r.Number(), expiry: uint32(r.Number()), offlineSince: int64(r.Number()),
		client: access.Client{Username: r.Text(), Listener: r.Text()},
	}
	c := &record.client
	c.Remote, _ = netip.ParseAddrPort(r.Text()) // a connection may have had no address
	var err error
	if c.Grant, err = access.ParseGrant(r.Bytes()); err != nil {
		r.Fail(fmt.Errorf("%w: %w", storage.ErrCorrupt, err))
	}
	if r.More() {
		c.Version, c.ServerName = codec.Version(r.Number()), r.Text()
	}
	return record, r.Err()
}

// end returns when the session expires, in Unix milliseconds. It is 0 if that is
// never, or not yet known.
func (r sessionRecord) end(l *limits.Limits) int64 {
	life, limited := lifetime(r.expiry, l)
	if !limited || r.offlineSince == 0 {
		return 0
	}
	return r.offlineSince + int64((life+time.Millisecond-1)/time.Millisecond)
}

// routeRecord returns the stored form of a subscription that leads to target.
func (s *Session) routeRecord(route *dispatch.Route, target storage.Mailbox) dispatch.RouteRecord {
	record := dispatch.RouteRecord{Route: route, Target: target, ClientID: s.self.Name}
	if !s.persistent() {
		record.Node = s.hub.node.Self
	}
	return record
}

// storesRoutes reports whether anyone but this Hub needs the subscriptions.
func (s *Session) storesRoutes() bool { return s.persistent() || s.hub.cluster != nil }

// storeRoute adds a subscription's record, if it needs one, to changes.
func (s *Session) storeRoute(route *dispatch.Route, changes []storage.Change) []storage.Change {
	if !s.storesRoutes() {
		return changes
	}
	return append(s.presence(changes), s.routeRecord(route, route.To.Mailbox).Change(s.self.Mailbox.ID))
}

func (s *Session) routeRemoval(filter string) storage.Change {
	return storage.Change{Space: storage.Routes, Key: dispatch.RouteKey(s.self.Mailbox.ID, filter)}
}

func (w *will) removal() storage.Change {
	return storage.Change{Space: storage.Wills, Key: w.clientID + "\x00" + string(w.id[:])}
}

func (w *will) record() storage.Change {
	data := append([]byte{recordVersion}, w.session[:]...)
	change := w.removal()
	change.Value = pack.Bytes(pack.Number(pack.Number(data, w.delay), w.lostAt), w.body)
	return change
}

func parseWill(key, data []byte) (*will, error) {
	clientID, rest, _ := bytes.Cut(key, []byte{0})
	id, r := pack.Read(rest), pack.ReadVersion(data, recordVersion)
	w := &will{
		id: id.ID(), clientID: string(clientID), session: r.ID(),
		delay: uint32(r.Number()), lostAt: int64(r.Number()), body: []byte(r.Text()),
	}
	for _, err := range []error{id.Err(), r.Err(), new(message.Message).Parse(w.body)} {
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

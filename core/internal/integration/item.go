package integration

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/timeline"
	"github.com/weirmq/weir/sdk"
)

// newItem checks an entry, which may wait for maxAge, or for ever if that is 0.
func newItem(entry storage.Entry, maxAge time.Duration) (item, error) {
	var msg message.Message
	if err := msg.Parse(entry.Body); err != nil {
		return item{}, err
	}
	if id, _ := dispatch.SplitSinkTag(entry.Tag); id == "" {
		return item{}, fmt.Errorf("%w: an entry has no ID", storage.ErrCorrupt)
	}
	it := item{Entry: entry, time: msg.Time, deadline: math.MaxInt64}
	if maxAge > 0 {
		it.deadline = msg.Time + maxAge.Milliseconds()
	}
	if msg.HasExpiry {
		it.deadline = min(it.deadline, msg.Time+1000*max(1, int64(msg.Expiry)))
	}
	return it, nil
}

func (it *item) message() (msg message.Message) {
	_ = msg.Parse(it.Body) // newItem has checked it
	return msg
}

func (it *item) id() (id letterID) {
	copy(id[:], it.Tag)
	return id
}

func (it *item) key() letterKey { return letterKey{it.time, it.id()} }

func (it *item) isEvent() bool {
	_, event := dispatch.SplitSinkTag(it.Tag)
	return event
}

func (it *item) publisherName() string {
	if it.publisher == "" {
		sender := it.message().Sender
		it.publisher = string(sender.ClientID()) + "\x00" + string(sender.Origin())
	}
	return it.publisher
}

// detach lets go of the batches that the items were read with, of which they may be
// a small part.
func (w *window) detach() {
	for i := range w.items {
		if it := &w.items[i]; !it.detached {
			it.Tag, it.Body, it.detached = strings.Clone(it.Tag), bytes.Clone(it.Body), true
		}
	}
}

// request returns a batch as a sink sees it at the stamp now.
func (w *window) request(b batch, now int64, line *timeline.Line) *sdk.DeliverRequest {
	const idLength = 2 * dispatch.ItemIDSize
	var (
		count    = len(b.picked)
		parsed   = make([]message.Message, count)
		messages = make([]*message.Message, 0, count)
		digits   = make([]byte, 0, count*idLength)
	)
	for n, i := range b.picked {
		it := &w.items[i]
		id := it.id()
		digits = hex.AppendEncode(digits, id[:])
		if parsed[n] = it.message(); !it.isEvent() {
			parsed[n].Expiry = parsed[n].Remaining(now)
			messages = append(messages, &parsed[n])
		}
		parsed[n].Time = line.Date(parsed[n].Time)
	}
	ids, views, slab := string(digits), message.ToSDK(messages), make([]sdk.Delivery, count)
	request := &sdk.DeliverRequest{Deliveries: make([]*sdk.Delivery, count)}
	for n, i := range b.picked {
		it, d, id := &w.items[i], &slab[n], ids[n*idLength:][:idLength]
		if d.Retries, request.Deliveries[n] = it.retries, d; it.isEvent() {
			d.Event = eventForSink(message.ParseEvent(&parsed[n]), id)
		} else {
			d.Message, views = views[0], views[1:]
			d.Message.Id = id
		}
	}
	return request
}

func eventForSink(e message.Event, id string) *sdk.Event {
	client := &sdk.Client{Id: e.ClientID, Username: e.Username, Listener: e.Listener, ProtocolVersion: uint32(e.ProtocolVersion)}
	if e.Identity != "" {
		client.Grant = &sdk.Grant{Identity: e.Identity}
	}
	if e.Remote.IsValid() {
		client.Ip, client.Port = e.Remote.Addr().Unmap().String(), uint32(e.Remote.Port())
	}
	return &sdk.Event{Kind: e.Kind, Client: client, TimeUnixMs: e.Time, Filter: e.Filter, Cause: e.Cause, Id: id}
}

func eventName(kind sdk.EventKind) string { return strings.ToLower(kind.String()) }

package session

import (
	"bytes"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
)

// One read of retained messages ends at the first of these bounds.
const (
	pageMessages = 256
	pageBytes    = 256 << 10
	pageKeys     = 16 << 10
)

// fewReplays are found without a map, which would be a SUBSCRIBE's largest allocation.
const fewReplays = 8

// Page is a stretch of the retained messages that match a filter.
type Page struct {
	Filter string
	// From is the topic to start at. Once filled, it is where to go on.
	From   string
	Bodies [][]byte
	// Last says that nothing lies beyond it.
	Last bool
}

// FillPages reads Pages in order until a bound is reached, and returns how many
// it has begun. keys iterates over the Retained space.
func FillPages(keys storage.Iterator, pages []Page) int {
	var messages, size, visited int
	for i := range pages {
		page := &pages[i]
		ok := keys.Seek(page.From)
		for ; ok; visited++ {
			topic := string(keys.Key())
			if messages >= pageMessages || size >= pageBytes || visited >= pageKeys {
				page.From = topic
				return i + 1
			}
			if trie.Matches(page.Filter, topic) {
				page.Bodies = append(page.Bodies, bytes.Clone(keys.Value()))
				messages++
				size += len(keys.Value())
				ok = keys.Next()
			} else if topic, ok = trie.Skip(page.Filter, topic); ok {
				ok = keys.Seek(topic)
			}
		}
		page.Last = true
	}
	return len(pages)
}

// replay streams a new subscription's retained messages, a page at a time.
//
// Nothing is sent while a page is being read, and a page goes out before any
// message that was waiting. As a retained copy is stored before its message is
// dispatched, an old copy can then never follow a newer message.
type replay struct {
	route *dispatch.Route
	// sent sorts after every topic that has been sent.
	sent    string
	page    *Page // nil until it is read
	stopped bool
}

func (c *Conn) startReplay(route *dispatch.Route, from string) {
	o, r := &c.out, &replay{route: route, sent: from}
	c.stopReplay(route.Filter)
	if o.replays = append(o.replays, r); o.replayOf != nil {
		o.replayOf[route.Filter] = r
	} else if len(o.replays) > fewReplays {
		o.replayOf = map[string]*replay{}
		for _, r := range o.replays {
			if !r.stopped {
				o.replayOf[r.route.Filter] = r
			}
		}
	}
}

// findReplay returns nil if the filter has none that is unfinished.
func (c *Conn) findReplay(filter string) *replay {
	if c.out.replayOf != nil {
		return c.out.replayOf[filter]
	}
	for _, r := range c.out.replays {
		if !r.stopped && r.route.Filter == filter {
			return r
		}
	}
	return nil
}

func (c *Conn) stopReplay(filter string) {
	if r := c.findReplay(filter); r != nil {
		r.stopped = true
		delete(c.out.replayOf, filter)
	}
}

// readRetained asks for the next pages, unless some are at hand or on their way.
func (c *Conn) readRetained() {
	o := &c.out
	if c.dropFinishedReplays(); len(o.replays) == 0 || o.readingRetained || o.replays[0].page != nil {
		return
	}
	const mostFilters = 256
	asked := slices.Clone(o.replays[:min(len(o.replays), mostFilters)])
	pages := make([]Page, len(asked))
	for i, r := range asked {
		pages[i] = Page{Filter: r.route.Filter, From: r.sent}
	}
	o.readingRetained = true
	c.hub.host.ReadRetained(pages, func(filled []Page, err error) {
		switch {
		case c.phase == closed:
		case err != nil:
			c.Fail(err)
		default:
			o.readingRetained = false
			for i := range filled {
				asked[i].page = &filled[i]
			}
			c.Wake()
		}
	})
}

func (c *Conn) dropFinishedReplays() {
	o := &c.out
	o.replays = slices.DeleteFunc(o.replays, func(r *replay) bool {
		if !r.stopped && r.page != nil && r.page.Last && len(r.page.Bodies) == 0 {
			r.stopped = true
			delete(o.replayOf, r.route.Filter)
		}
		return r.stopped
	})
	if len(o.replays) == 0 {
		o.replays, o.replayOf = nil, nil
	}
}

// sendRetained sends the pages at hand, and reports whether live messages may go.
func (c *Conn) sendRetained() bool {
	o := &c.out
	if o.readingRetained {
		return false
	}
	if len(o.replays) == 0 {
		return true
	}
	// A page that is not the last of its replay is the last one at hand.
	for _, r := range o.replays {
		if r.stopped {
			continue
		}
		if r.page == nil {
			break
		}
		if !c.sendPage(r) {
			return false
		}
		if !r.page.Last {
			r.sent, r.page = r.page.From, nil
		}
		if o.liveCredit = pageMessages; o.cursor != nil {
			o.cursor.Touch()
		}
	}
	c.dropFinishedReplays()
	if len(o.replays) == 0 || o.liveCredit > 0 {
		return true
	}
	if c.hasRoom(0) {
		c.readRetained()
	}
	return false
}

func (c *Conn) sendPage(r *replay) bool {
	tag := r.route.Tag.ForRetained()
	for page := r.page; len(page.Bodies) > 0; page.Bodies = page.Bodies[1:] {
		var msg message.Message
		if !c.parse(&msg, page.Bodies[0]) {
			return false
		}
		// These are no loss, so they are not counted as drops.
		if msg.Expired(c.hub.clock.Millis()) || !r.route.Wants(&msg) || !c.grant.MayReceive(msg.Topic) {
			continue
		}
		if !c.hasRoom(min(msg.QoS, tag.QoS())) {
			return false
		}
		r.sent = string(msg.Topic) + "\x00"
		c.start(&msg, tag, 0, lent{})
	}
	return true
}

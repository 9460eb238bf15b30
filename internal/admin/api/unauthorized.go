package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/admin/refusals"
	"github.com/weirmq/weir/internal/control"
)

// unauthorized is the refusals of one client for one cause, on one node.
type unauthorized struct {
	ID       string    `json:"id"`
	Node     string    `json:"node"`
	Action   string    `json:"action" enum:"connect,publish,subscribe"`
	ClientID string    `json:"client_id,omitempty" doc:"Up to its first 256 bytes. Absent if it sent no valid CONNECT."`
	Username string    `json:"username,omitempty" doc:"Up to its first 256 bytes."`
	Address  string    `json:"address"`
	Listener string    `json:"listener"`
	Cause    string    `json:"cause"`
	Detail   string    `json:"detail,omitempty" doc:"Why it was last refused."`
	Topic    string    `json:"topic,omitempty" doc:"The last topic or filter. Absent if several topics were denied at once."`
	Count    int64     `json:"count"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
}

// place sorts the newest first, and is also the cursor.
func (u *unauthorized) place() string {
	return fmt.Sprintf("%016x%s", math.MaxInt64-u.Last.UnixNano(), u.ID)
}

var placeSyntax = regexp.MustCompile(`^([0-9a-f]{32})?$`)

// UnauthorizedFilter picks the entries that match all that is set in it.
type UnauthorizedFilter struct {
	Action   string `json:"action,omitempty" query:"action" enum:"connect,publish,subscribe" doc:"Only refusals of this."`
	ClientID string `json:"client_id,omitempty" query:"client_id" maxLength:"256" doc:"Only those of this client ID."`
	Username string `json:"username,omitempty" query:"username" maxLength:"256" doc:"Only those of this user name."`
	Address  string `json:"address,omitempty" query:"address" maxLength:"64" doc:"Only those from this IP address or CIDR range."`
	Cause    string `json:"cause,omitempty" query:"cause" maxLength:"64" doc:"Only those with this cause, such as not_authorized."`
	Search   string `json:"search,omitempty" query:"search" maxLength:"256" doc:"Only those whose client ID, user name, address, topic or detail contains this."`
}

func (f UnauthorizedFilter) check(location string) error {
	if _, err := control.ParseNetwork(f.Address); err != nil && f.Address != "" {
		return badField(location+".address", err.Error())
	}
	return nil
}

func (f UnauthorizedFilter) matches(e *refusals.Entry, network netip.Prefix) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return is(f.Action, e.Action) && is(f.ClientID, e.ClientID) && is(f.Username, e.Username) && is(f.Cause, string(e.Cause)) &&
		(f.Address == "" || network.Contains(e.Address.WithZone(""))) &&
		(f.Search == "" || mentions(f.Search, e.ClientID, e.Username, e.Address.String(), e.Topic, e.Detail))
}

// mentions reports whether any of texts contains part, in any letter case.
func mentions(part string, texts ...string) bool {
	part = strings.ToLower(part)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), part) })
}

type unauthorizedQuery struct {
	Paging
	UnauthorizedFilter
}

type unauthorizedSelection struct {
	All bool     `json:"all,omitempty" doc:"Every entry. Without it, give IDs or a filter."`
	IDs []string `json:"ids,omitempty" maxItems:"1000" doc:"Only those with these IDs."`
	UnauthorizedFilter
}

type cleared struct {
	Count int `json:"count" doc:"How many were removed."`
	Partial
}

// refusedHere is this node's part of the list.
type refusedHere struct {
	peers control.Peers
	log   refusals.Log
}

func (r *refusedHere) each(f UnauthorizedFilter, visit func(refusals.Key, *unauthorized)) {
	network, _ := control.ParseNetwork(f.Address) // checked, unless it is empty
	node := r.peers.NodeName()
	for _, e := range r.log.Entries(time.Now()) {
		if f.matches(&e, network) {
			id := sha256.Sum256([]byte(strings.Join([]string{node, e.Action, e.ClientID, e.Username, e.Listener, e.Address.String(), string(e.Cause)}, "\x00")))
			visit(e.Key, &unauthorized{
				ID: fmt.Sprintf("%x", id[:8]), Node: node, Action: e.Action, ClientID: e.ClientID, Username: e.Username, Address: e.Address.String(),
				Listener: e.Listener, Cause: string(e.Cause), Detail: e.Detail, Topic: e.Topic, Count: e.Count, First: e.First.UTC(), Last: e.Last.UTC(),
			})
		}
	}
}

// firstAfter returns the entries of a page, and one more if there is one.
func firstAfter(p Paging, entries []unauthorized) []unauthorized {
	slices.SortFunc(entries, func(a, b unauthorized) int {
		if order := b.Last.Compare(a.Last); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	from, _ := slices.BinarySearchFunc(entries, p.Cursor, func(u unauthorized, cursor string) int { return strings.Compare(u.place(), cursor) })
	return entries[from:min(len(entries), from+p.Limit+1)]
}

func (r *refusedHere) list(_ context.Context, q unauthorizedQuery) (entries []unauthorized, _ error) {
	r.each(q.UnauthorizedFilter, func(_ refusals.Key, u *unauthorized) { entries = append(entries, *u) })
	return firstAfter(q.Paging, entries), nil
}

func (r *refusedHere) clear(_ context.Context, which unauthorizedSelection) (count int, _ error) {
	r.each(which.UnauthorizedFilter, func(key refusals.Key, u *unauthorized) {
		if len(which.IDs) == 0 || slices.Contains(which.IDs, u.ID) {
			r.log.Forget(key)
			count++
		}
	})
	return count, nil
}

func (a *api) addUnauthorized() {
	here := &refusedHere{peers: a.Broker}
	if a.Broker != nil {
		a.Broker.Observe(here.log.Record)
	}
	list, forget := everyNode(a, "unauthorized.list", here.list), everyNode(a, "unauthorized.clear", here.clear)

	answer(a, route{
		At: "GET /unauthorized", Command: "unauthorized list", Summary: "List who was refused in the last day, and why, newest first",
		Columns: "last count action client_id username address topic cause detail",
	}, func(ctx context.Context, in *unauthorizedQuery) (p page[unauthorized], err error) {
		if !placeSyntax.MatchString(in.Cursor) {
			return p, badCursor()
		}
		if err := in.check("query"); err != nil {
			return p, err
		}
		parts, err := list(ctx, *in)
		entries, next := firstAfter(in.Paging, slices.Concat(parts.values()...)), ""
		if len(entries) > in.Limit {
			entries, next = entries[:in.Limit], entries[in.Limit].place()
		}
		return lacking(pageOf(entries, next, same), parts), err
	})

	answer(a, route{At: "POST /unauthorized/clear", Command: "unauthorized clear", Summary: "Remove entries from that list"},
		func(ctx context.Context, in *struct{ Body unauthorizedSelection }) (done cleared, err error) {
			if some := len(in.Body.IDs) > 0 || in.Body.UnauthorizedFilter != (UnauthorizedFilter{}); some == in.Body.All {
				return done, badField("body.all", "give either all, or IDs or a filter")
			}
			if err := in.Body.check("body"); err != nil {
				return done, err
			}
			parts, err := forget(ctx, in.Body)
			for _, count := range parts.values() {
				done.Count += count
			}
			done.Partial, callerOf(ctx).detail = parts.Partial, fmt.Sprintf("%d entries", done.Count)
			return done, err
		})
}

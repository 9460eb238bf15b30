package engine

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// auditPage is how many sessions are read at a time, and auditsAtOnce how many
	// of those are authorized concurrently.
	auditPage    = 1024
	auditsAtOnce = 16
	// Past these bounds it is no longer noted who is due, and everyone is.
	mostAudits    = 64
	mostUnsettled = 64 << 10

	anyPartition = -1
)

// auditor authorizes stored sessions again. It takes those that are recorded as
// connected too, since one may go offline before its Hub has reviewed it.
type auditor struct {
	engine *Engine
	wake   flow.Signal

	mu        sync.Mutex
	requested []audit
}

// audit picks sessions. With anyPartition, they are all that fall to this node.
type audit struct {
	who       access.Selection
	partition int
}

func (a *auditor) request(next audit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.requested = append(a.requested, next); len(a.requested) > mostAudits {
		a.requested = []audit{{partition: anyPartition}}
	}
	a.wake.Nudge()
}

func (a *auditor) run() {
	var (
		e     = a.engine
		again []audit
		pause time.Duration
		retry <-chan time.Time
	)
	for {
		select {
		case <-a.wake:
			pause = 0
		case <-retry:
		case <-e.admitting.Done():
			return
		}
		if !e.config.Gate.Hooks().Loaded() {
			continue // loading them makes another request
		}
		a.mu.Lock()
		audits := append(a.requested, again...)
		a.requested = nil
		a.mu.Unlock()

		switch unsettled, err := a.audit(audits); {
		case err != nil || len(unsettled) > mostUnsettled:
			again = []audit{{partition: anyPartition}}
		case len(unsettled) > 0:
			again = []audit{{access.Selection{IDs: unsettled}, anyPartition}}
		default:
			again, retry = nil, nil
			continue
		}
		pause = min(max(session.FirstRetry, 2*pause), session.LastRetry)
		retry = time.After(pause)
	}
}

// audit returns the clients that have to be looked at again.
func (a *auditor) audit(audits []audit) (unsettled map[string]bool, err error) {
	e, unsettled := a.engine, map[string]bool{}
	for _, space := range []storage.Space{storage.Sessions, storage.Routes} {
		if err := e.config.Seams.Table.CatchUp(e.admitting, space); err != nil {
			return nil, err
		}
	}
	judge := func(clientIDs []string) {
		settled := make([]bool, len(clientIDs))
		var amending sync.WaitGroup
		amending.Add(len(clientIDs))
		flow.Spread(len(clientIDs), auditsAtOnce, func(i int) {
			a.judge(clientIDs[i], audits, func(ok bool) {
				settled[i] = ok
				amending.Done()
			})
		})
		amending.Wait()
		for i, ok := range settled {
			if !ok && len(unsettled) <= mostUnsettled {
				unsettled[clientIDs[i]] = true
			}
		}
	}
	if named := namedIn(audits); named != nil {
		for page := range slices.Chunk(named, auditPage) {
			judge(page)
		}
		return unsettled, nil
	}
	for from, more := "", true; more && err == nil; {
		var page []string
		page, from, more, err = a.subscribers(from)
		judge(page)
	}
	return unsettled, err
}

// namedIn returns the client IDs that audits are confined to, or nil if they are not.
func namedIn(audits []audit) []string {
	named := map[string]bool{}
	for _, a := range audits {
		if a.who.IDs == nil {
			return nil
		}
		maps.Copy(named, a.who.IDs)
	}
	return append([]string{}, slices.Sorted(maps.Keys(named))...)
}

// subscribers returns a page of the persistent sessions that have a subscription
// which authorizers could change, and where to go on.
func (a *auditor) subscribers(from string) (clientIDs []string, next string, more bool, err error) {
	e := a.engine
	authorizes := e.config.Gate.Hooks().Authorizes()
	err = e.config.Seams.Table.Scan(e.admitting, storage.Routes, func(keys storage.Iterator) error {
		var last storage.MailboxID
		for more = keys.Seek(from); more; more = keys.Next() {
			id, filter, _ := dispatch.SplitRouteKey(string(keys.Key()))
			if filter == "" || id == last {
				continue
			}
			if len(clientIDs) == auditPage {
				next = string(keys.Key())
				break
			}
			record, unreadable := dispatch.ParseRoute(filter, keys.Value())
			if unreadable == nil && record.Node == 0 && (authorizes || record.Route.Narrow() != nil) {
				clientIDs, last = append(clientIDs, record.ClientID), id
			}
		}
		return e.admitting.Err()
	})
	return clientIDs, next, more, err
}

// judge authorizes one client's stored subscriptions, if an audit picks it. It does
// not wait for a change to be stored, and calls done in any case.
func (a *auditor) judge(clientID string, audits []audit, done func(settled bool)) {
	e := a.engine
	d, err := a.dossier(clientID, audits)
	if d == nil {
		done(err == nil)
		return
	}
	rulings := e.config.Gate.Authorize(e.admitting, d.Client, d.Questions())
	decided := !slices.ContainsFunc(rulings, func(r access.Ruling) bool { return r.Outcome == access.Undecided })
	if !d.Outdated(rulings) {
		done(decided)
		return
	}
	s, amended := e.shardOf(clientID), make(chan bool, 1)
	s.loop.Post(func() { s.hub.Amend(d, rulings, func(ok bool) { amended <- ok }) })
	e.running.Go(func() {
		select {
		case ok := <-amended:
			done(ok && decided)
		case <-e.admitting.Done():
			done(false)
		}
	})
}

// dossier returns nil if the client has no readable session, or no audit picks it.
func (a *auditor) dossier(clientID string, audits []audit) (*session.Dossier, error) {
	e := a.engine
	table, partition := e.config.Seams.Table, dispatch.Place(clientID, len(e.partitions))
	// A lead that takes the partition over audits all of it.
	if e.cluster != nil && !e.cluster.leads[partition].serving.Load() {
		return nil, nil
	}
	value, err := table.Get(e.admitting, storage.Sessions, clientID)
	d, prefix, unreadable := session.OpenDossier(clientID, value)
	if err != nil || unreadable != nil || !slices.ContainsFunc(audits, func(a audit) bool {
		return (a.partition == anyPartition || a.partition == partition) && a.who.Picks(clientID, d.Client.Grant)
	}) {
		return nil, err
	}
	err = table.Scan(e.admitting, storage.Routes, func(keys storage.Iterator) error {
		for ok := keys.Seek(prefix); ok && bytes.HasPrefix(keys.Key(), []byte(prefix)); ok = keys.Next() {
			d.Add(keys.Key(), keys.Value())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

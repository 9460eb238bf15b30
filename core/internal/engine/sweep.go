package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// Ages are also checked at delivery, so these decide only when space returns.
	sweepEvery = time.Minute
	purgeEvery = time.Hour
	// restRatio keeps the sweeps of millions of mailboxes to a share of the time.
	restRatio = 20
)

func (k *keeper) sweepAlways() {
	k.budgetRecovered()
	for {
		select {
		case <-k.measured:
			k.sweep(false)
		case <-k.engine.ctx.Done():
			return
		}
	}
}

// sweep reclaims space: always for the budget, and for age when that is due. In a
// cluster one node does it for all.
func (k *keeper) sweep(everything bool) {
	e, now := k.engine, k.engine.config.Now()
	if k.sweeping.Take(e.ctx) != nil {
		return
	}
	defer k.sweeping.Give()
	attempt := func(what string, err error) {
		if err != nil && e.admitting.Err() == nil {
			e.log.Warn("space was not reclaimed; the next sweep tries again", "from", what, "error", err)
		}
	}
	responsible := k.responsible()
	if responsible && (everything || now.Sub(k.lastSweep) >= sweepEvery) {
		began := time.Now()
		attempt("old backlogs", k.shedOld(e.stampTime()))
		k.lastSweep = now.Add(max(0, min(restRatio*time.Since(began), purgeEvery)-sweepEvery))
		e.integrations.Tidy()
	}
	if e.outOfRoom() {
		attempt("delivered messages", k.shedDelivered())
	}
	// Measuring streams asks Kafka about every topic, of which each node has one.
	all := everything || responsible || now.Sub(k.lastMeasured) >= e.cluster.members.Spaced(checkpointEvery)-checkpointEvery
	if all {
		k.lastMeasured = now
	}
	var total int64
	for i, budget := range e.config.Budgets {
		if !responsible {
			budget.Bytes = 0
		}
		if all || i == 0 {
			size, err := k.enforce(budget)
			attempt("backlogs over the budget", err)
			total += size
		}
	}
	if all {
		k.size.Store(total)
	}
	if everything || now.Sub(k.lastPurge) >= purgeEvery {
		k.lastPurge = now
		attempt("expired retained messages", e.purgeRetained(now))
	}
}

func (k *keeper) responsible() bool { return k.engine.cluster == nil || k.engine.cluster.sweeps() }

// shedOld removes what is past its age, and the mailboxes that a crash or a late
// addition has left without an owner. A sink's mailbox always has a reader, which
// sees to its age.
func (k *keeper) shedOld(now time.Time) error {
	e := k.engine
	usages, err := e.config.Seams.Store.List(e.ctx)
	if err != nil {
		return err
	}
	owner, err := e.owners()
	if err != nil {
		return err
	}
	ownerless := k.ownerless
	k.ownerless = map[storage.MailboxID]time.Time{}
	for _, u := range usages {
		before := now.Add(-limits.BacklogAge(&e.node.Limits, u.Mailbox.Kind))
		switch d, since := owner(u.Mailbox.ID), cmp.Or(ownerless[u.Mailbox.ID], now); {
		case d == nil && now.Sub(since) < sweepEvery:
			// Whoever ended its session may be deleting it, and both would count what is in it.
			k.ownerless[u.Mailbox.ID] = since
		case d == nil:
			e.deleteMailbox(u.Mailbox, "")
		case !d.Sink && !u.Oldest.IsZero() && u.Oldest.Before(before):
			err = cmp.Or(err, k.shed(u.Mailbox, d, storage.Shedding{Before: before}, control.BacklogAge))
		}
	}
	return err
}

// owners returns what finds the owner of any mailbox that exists by now.
func (e *Engine) owners() (func(storage.MailboxID) *dispatch.Destination, error) {
	var err error
	owner := e.routes.Owner
	if e.cluster != nil {
		owner, err = e.cluster.owners()
	}
	sinks := e.integrations.Owners()
	return func(id storage.MailboxID) *dispatch.Destination {
		if name, ok := sinks[id]; ok {
			return &dispatch.Destination{Name: name, Sink: true}
		}
		return owner(id)
	}, err
}

func (k *keeper) shed(mailbox storage.Mailbox, owner *dispatch.Destination, what storage.Shedding, cause control.Cause) error {
	e := k.engine
	dropped, err := e.config.Seams.Store.Shed(e.ctx, mailbox, what)
	if owner != nil && owner.Sink { // its reader has what it holds saved as in flight
		e.integrations.Drop(owner.Name, cause, dropped)
		return err
	}
	name := ""
	if owner != nil && dropped > 0 {
		name = owner.Name
		news := &dispatch.Plan{Deliveries: []dispatch.Delivery{{To: owner, Stored: dispatch.Added{Shed: true}}}}
		err = cmp.Or(err, e.forward(e.ctx, 0, news))
	}
	e.emitDrop(name, cause, "", dropped)
	return err
}

// enforce returns a Store's size. It goes a little below the budget, so that it
// is not back every second, and repeats, as a body that mailboxes share is freed
// only by the last.
func (k *keeper) enforce(budget Budget) (size int64, err error) {
	e := k.engine
	for {
		// On an idle node, this is the call that notices an outage.
		err = e.retryRead(e.ctx, theStore, func() (err error) {
			size, err = budget.Store.Size(e.ctx)
			return err
		})
		most := k.budgetFor(budget, size)
		if err != nil || most == 0 || size <= most {
			return size, err
		}
		usages, err := budget.Store.List(e.ctx)
		if err != nil {
			return size, err
		}
		owner, err := e.owners()
		if err == nil { // the node that swept before this one may have shed in the meantime
			size, err = budget.Store.Size(e.ctx)
		}
		if err != nil || size <= most || !k.responsible() {
			return size, err
		}
		cuts := cutBacklogs(usages, size-(most-most/20))
		if len(cuts) == 0 { // all that is left is in flight
			return size, nil
		}
		for mailbox, cut := range cuts {
			if err == nil && k.responsible() {
				err = k.shed(mailbox, owner(mailbox.ID), cut, control.BacklogBudget)
			}
		}
		if err := cmp.Or(err, k.syncStore(e.ctx)); err != nil {
			return size, err
		}
	}
}

// cutBacklogs chooses what goes to free excess bytes: delivered messages while
// there are any, and then the oldest of the largest backlogs.
func cutBacklogs(usages []storage.Usage, excess int64) map[storage.Mailbox]storage.Shedding {
	cuts := map[storage.Mailbox]storage.Shedding{}
	level(usages, excess, func(u storage.Usage) int64 { return u.DeliveredBytes }, func(m storage.Mailbox, bytes int64) {
		cuts[m] = storage.Shedding{DeliveredBytes: bytes}
	})
	if len(cuts) == 0 {
		level(usages, excess, func(u storage.Usage) int64 { return u.WaitingBytes }, func(m storage.Mailbox, bytes int64) {
			cuts[m] = storage.Shedding{WaitingBytes: bytes}
		})
	}
	return cuts
}

// level takes excess from the largest sizes, which brings those down to one height.
func level(usages []storage.Usage, excess int64, size func(storage.Usage) int64, cut func(storage.Mailbox, int64)) {
	slices.SortFunc(usages, func(a, b storage.Usage) int { return cmp.Compare(size(b), size(a)) })
	var height, sum int64
	for i, u := range usages {
		sum += size(u)
		height = max(0, (sum-excess)/int64(i+1))
		if i+1 < len(usages) && height >= size(usages[i+1]) {
			break
		}
	}
	// Messages are whole, so each cut may take more than its share: stop at enough.
	for _, u := range usages {
		if size(u) <= height || excess <= 0 {
			return
		}
		share := size(u) - height
		cut(u.Mailbox, share)
		if size(u) == u.WaitingBytes && u.Waiting > 0 {
			share = max(share, u.WaitingBytes/int64(u.Waiting))
		}
		excess -= share
	}
}

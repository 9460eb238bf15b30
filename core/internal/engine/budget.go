package engine

import (
	"cmp"

	"github.com/weirmq/weir/core/internal/storage"
)

// widenBudget lets a lone node's default budget rise to bytes. It was set by the room
// at the start, when something else may have had the disk.
func (k *keeper) widenBudget(bytes int64) {
	if gain := bytes - k.engine.config.Budgets[0].Bytes; gain > k.gained.Load() {
		k.gained.Store(gain)
	}
}

// budgetRecovered keeps the budget from taking what was acknowledged before the start.
func (k *keeper) budgetRecovered() {
	// The Store's size counts only what it has written.
	if e := k.engine; e.config.Remeasure != nil && k.syncStore(e.ctx) == nil {
		size, _ := e.config.Seams.Store.Size(e.ctx) // it fails only once the engine has stopped
		k.widenBudget(size)
	}
}

// budgetFor returns the budget for a Store of a size.
func (k *keeper) budgetFor(b Budget, size int64) int64 {
	if remeasure := k.engine.config.Remeasure; remeasure != nil && size > b.Bytes+k.gained.Load() {
		k.widenBudget(remeasure())
	}
	return b.Bytes + k.gained.Load()
}

// outOfRoom reports whether a lone node's publishers wait for a full disk.
func (e *Engine) outOfRoom() bool {
	e.monitor.mu.Lock()
	defer e.monitor.mu.Unlock()
	t := e.monitor.troubles[theLog]
	return e.cluster == nil && t != nil && storage.IsDiskFull(t.err)
}

// shedDelivered removes what streams keep only for rewinds.
func (k *keeper) shedDelivered() error {
	e, store := k.engine, k.engine.config.Seams.Store
	usages, err := store.List(e.ctx)
	for _, u := range usages {
		if u.DeliveredBytes > 0 {
			_, failure := store.Shed(e.ctx, u.Mailbox, storage.Shedding{DeliveredBytes: u.DeliveredBytes})
			err = cmp.Or(err, failure)
		}
	}
	return err
}

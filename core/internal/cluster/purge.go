package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// purgeBytes bounds the topics in one notice, as stride does their number.
const purgeBytes = 256 << 10

// pledgeTime is how long the nodes have to answer a notice.
const pledgeTime = 3 * time.Second

// Purge deletes the retained messages that are dead, for all nodes.
func (p *Purger) Purge(ctx context.Context, dead func(value []byte) bool) error {
	if err := p.purging.Take(ctx); err != nil {
		return err
	}
	defer p.purging.Give()
	for from := ""; ; {
		topics, next, err := p.findDead(ctx, from, dead)
		if err == nil && len(topics) > 0 {
			// Not before the deletes have landed or failed for good, which a later Write ensures.
			err = cmp.Or(p.purge(ctx, topics, dead), p.env.write(ctx, purgeRecord(noticePrefix, p.env.Self, nil)))
		}
		if from = next; err != nil || from == "" {
			return err
		}
	}
}

// Close returns once no Purge runs, and lets none begin. End their contexts first.
func (p *Purger) Close(ctx context.Context) error { return p.purging.Take(ctx) }

func (p *Purger) findDead(ctx context.Context, from string, dead func([]byte) bool) (topics []string, next string, err error) {
	err = p.env.Table.Scan(ctx, storage.Retained, func(keys storage.Iterator) error {
		size := 0
		for ok := keys.Seek(from); ok && ctx.Err() == nil; ok = keys.Next() {
			if len(topics) == stride || size >= purgeBytes {
				next = string(keys.Key())
				break
			}
			if dead(keys.Value()) {
				topics, size = append(topics, string(keys.Key())), size+len(keys.Key())
			}
		}
		return ctx.Err()
	})
	return topics, next, err
}

func (p *Purger) purge(ctx context.Context, topics []string, dead func([]byte) bool) error {
	p.rounds++
	notice := pack.Number([]byte{recordVersion}, p.rounds)
	for _, topic := range topics {
		notice = pack.Bytes(notice, topic)
	}
	if err := p.env.write(ctx, purgeRecord(noticePrefix, p.env.Self, notice)); err != nil {
		return err
	}
	// A node that is no member by now reads the notice before its first write.
	if err := p.env.CatchUp(ctx, storage.Members); err != nil {
		return err
	}
	if err := p.awaitPledges(ctx, round{p.env.Self, p.rounds}); err != nil {
		return err
	}
	if err := p.env.CatchUp(ctx, storage.Retained); err != nil {
		return err
	}
	var deletes []storage.Change
	for _, topic := range topics {
		value, err := p.env.Table.Get(ctx, storage.Retained, topic)
		if err != nil {
			return err
		}
		if value != nil && dead(value) {
			deletes = append(deletes, storage.Change{Space: storage.Retained, Key: topic})
		}
	}
	return p.env.write(ctx, deletes...)
}

// awaitPledges soon gives up, as publishers may be waiting.
func (p *Purger) awaitPledges(ctx context.Context, r round) error {
	ctx, cancel := context.WithTimeout(ctx, pledgeTime)
	defer cancel()
	for _, node := range p.members.all() {
		for {
			p.mu.Lock()
			pledged, seen := slices.Contains(p.pledges[node], r), p.changes.Load()
			p.mu.Unlock()
			if pledged || !p.members.Alive(node) {
				break
			}
			if err := p.changes.Await(ctx, seen+1); err != nil {
				return fmt.Errorf("a node did not answer: %w", err)
			}
		}
	}
	return nil
}

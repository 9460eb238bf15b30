package storage

import (
	"context"
	"errors"
	"time"
)

// ByKind returns a Store that keeps each mailbox in the Store for its Kind.
func ByKind(devices, streams Store) Store { return byKind{Device: devices, Stream: streams} }

type byKind [2]Store

// split makes one call for each Kind among items, and copies its results back.
func split[T any](stores byKind, items []T, kind func(*T) Kind, call func(Store, []T) error) error {
	var places [len(stores)][]int
	for i := range items {
		places[kind(&items[i])] = append(places[kind(&items[i])], i)
	}
	for k, at := range places {
		if len(at) == 0 {
			continue
		}
		if len(at) == len(items) {
			return call(stores[k], items)
		}
		part := make([]T, len(at))
		for i, place := range at {
			part[i] = items[place]
		}
		if err := call(stores[k], part); err != nil {
			return err
		}
		for i, place := range at {
			items[place] = part[i]
		}
	}
	return nil
}

func (s byKind) Append(ctx context.Context, partition int, now time.Time, additions []Addition) error {
	return split(s, additions, func(a *Addition) Kind { return a.Mailbox.Kind }, func(store Store, part []Addition) error {
		return store.Append(ctx, partition, now, part)
	})
}

func (s byKind) Save(ctx context.Context, progress []Progress, durable bool) error {
	return split(s, progress, func(p *Progress) Kind { return p.Mailbox.Kind }, func(store Store, part []Progress) error {
		return store.Save(ctx, part, durable)
	})
}

func (s byKind) Load(ctx context.Context, mailbox Mailbox, epoch uint64) (Contents, error) {
	return s[mailbox.Kind].Load(ctx, mailbox, epoch)
}

func (s byKind) Read(ctx context.Context, mailbox Mailbox, from uint64, maxEntries, maxBytes int) ([]Entry, uint64, error) {
	return s[mailbox.Kind].Read(ctx, mailbox, from, maxEntries, maxBytes)
}

func (s byKind) Delete(ctx context.Context, mailbox Mailbox) error {
	return s[mailbox.Kind].Delete(ctx, mailbox)
}

func (s byKind) Shed(ctx context.Context, mailbox Mailbox, what Shedding) (int, error) {
	return s[mailbox.Kind].Shed(ctx, mailbox, what)
}

func (s byKind) Measure(ctx context.Context, mailbox Mailbox) (Usage, error) {
	return s[mailbox.Kind].Measure(ctx, mailbox)
}

func (s byKind) Sync(ctx context.Context) error {
	return errors.Join(s[Device].Sync(ctx), s[Stream].Sync(ctx))
}

func (s byKind) Size(ctx context.Context) (int64, error) {
	devices, devicesErr := s[Device].Size(ctx)
	streams, streamsErr := s[Stream].Size(ctx)
	return devices + streams, errors.Join(devicesErr, streamsErr)
}

func (s byKind) List(ctx context.Context) ([]Usage, error) {
	devices, devicesErr := s[Device].List(ctx)
	streams, streamsErr := s[Stream].List(ctx)
	return append(devices, streams...), errors.Join(devicesErr, streamsErr)
}

package redis

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/weirmq/weir/core/internal/storage"
)

// Size implements storage.Store. It counts Redis's own overhead for each run.
func (s *Store) Size(ctx context.Context) (size int64, err error) {
	steps := make([]*step, len(s.buckets))
	for i := range steps {
		steps[i] = &step{bucket: i, command: "HGET", key: s.buckets[i].boxes, args: []string{totalsField}}
	}
	if err := s.run(ctx, steps...); err != nil {
		return 0, err
	}
	for _, st := range steps {
		totals := fields{rest: bytesOf(st.answer)}
		totals.byte()
		size += int64(totals.number())
	}
	return size, nil
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context) (usages []storage.Usage, err error) {
	for bucket := range s.buckets {
		headers, err := s.headers(ctx, bucket)
		if err != nil {
			return nil, err
		}
		for _, h := range headers {
			if usages = append(usages, h.usage); h.untidy {
				s.tidy(ctx, h.usage.Mailbox.ID)
			}
		}
	}
	return usages, nil
}

// Measure implements storage.Store.
func (s *Store) Measure(ctx context.Context, mailbox storage.Mailbox) (storage.Usage, error) {
	bucket := s.bucketOf(mailbox.ID)
	st := &step{bucket: bucket, command: "HGET", key: s.buckets[bucket].boxes, args: []string{string(mailbox.ID[:])}}
	if err := s.run(ctx, st); err != nil || len(bytesOf(st.answer)) == 0 {
		return storage.Usage{}, err
	}
	h, err := parseHeader(mailbox.ID, bytesOf(st.answer))
	return h.usage, err
}

// headers returns a map, since a scan may give a field twice.
func (s *Store) headers(ctx context.Context, bucket int) (map[storage.MailboxID]header, error) {
	headers := map[storage.MailboxID]header{}
	for cursor := uint64(0); ; {
		st := &step{bucket: bucket, command: "HSCAN", key: s.buckets[bucket].boxes, args: []string{
			strconv.FormatUint(cursor, 10), "COUNT", strconv.Itoa(scriptItems),
		}}
		if err := s.run(ctx, st); err != nil {
			return nil, err
		}
		found, err := st.answer.AsScanEntry()
		if err != nil {
			return nil, failure(err)
		}
		for pairs := found.Elements; len(pairs) >= 2; pairs = pairs[2:] {
			var id storage.MailboxID
			if copy(id[:], pairs[0]) != len(id) {
				continue
			}
			if h, err := parseHeader(id, []byte(pairs[1])); err == nil {
				headers[id] = h
			} else {
				s.log.Error("passing over a mailbox that cannot be read", "mailbox", id, "error", err)
			}
		}
		if cursor = found.Cursor; cursor == 0 {
			return headers, nil
		}
	}
}

// Capacity returns the memory that Redis may use, summed over the primaries that
// hold mailboxes: maxmemory, or else all that their machines have.
func (s *Store) Capacity(ctx context.Context) (capacity int64, err error) {
	primaries, err := s.primaries(ctx)
	if err != nil {
		return 0, err
	}
	for _, primary := range primaries {
		info, err := s.askInfo(ctx, primary)
		if err != nil {
			s.routes.forget()
			return 0, err
		}
		limit, _ := strconv.ParseInt(info["maxmemory"], 10, 64)
		machine, _ := strconv.ParseInt(info["total_system_memory"], 10, 64)
		if limit == 0 && machine == 0 {
			return 0, failure(errors.New("INFO tells neither maxmemory nor total_system_memory"))
		}
		capacity += cmp.Or(limit, machine)
	}
	return capacity, nil
}

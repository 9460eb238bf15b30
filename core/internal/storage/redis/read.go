package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// errGone says that something was deleted between the script that named it and
// the command that was to fetch it.
var errGone = errors.New("a part of a mailbox is missing")

// persist repeats a read that a write got in the way of. If it fails twice at
// the same place, which try returns, then the mailbox is damaged.
func persist(try func() (place string, err error)) error {
	for last := ""; ; {
		place, err := try()
		if !errors.Is(err, errGone) {
			return err
		}
		if place == last {
			return damaged(errGone.Error())
		}
		last = place
	}
}

// page is what a Read has found so far.
type page struct {
	entries                []storage.Entry
	next                   uint64
	roomEntries, roomBytes int
	atEnd                  bool
}

// Read implements storage.Store.
func (s *Store) Read(ctx context.Context, mailbox storage.Mailbox, from uint64, maxEntries, maxBytes int) ([]storage.Entry, uint64, error) {
	p := page{next: from, roomEntries: max(maxEntries, 1), roomBytes: max(maxBytes, 1)}
	for !p.atEnd && p.roomEntries > 0 && p.roomBytes > 0 {
		if err := persist(func() (string, error) { return s.readOn(ctx, mailbox.ID, &p) }); err != nil {
			return nil, from, err
		}
	}
	return p.entries, p.next, nil
}

// readOn adds to a page what one script finds, or leaves it as it is.
func (s *Store) readOn(ctx context.Context, id storage.MailboxID, page *page) (place string, err error) {
	p := *page
	st := &step{bucket: s.bucketOf(id), script: readScript, args: []string{
		string(id[:]), string(putNumber(putNumber(putNumber(nil, p.next), p.roomEntries), p.roomBytes)),
	}}
	parts, err := s.runForParts(ctx, st, 2)
	if err != nil {
		return "", err
	}
	bounds := fields{rest: parts[0]}
	from, end, inFlight := bounds.number(), bounds.number(), parsePieces(parts[1])

	var (
		runs   []*run
		chosen []reference
	)
	p.next = end
	for _, record := range parts[2:] {
		if p.roomEntries <= 0 || p.roomBytes <= 0 {
			break
		}
		r, err := parseRun(record)
		if err != nil {
			return "", err
		}
		if r.end() > end || len(runs) > 0 && r.seq < runs[len(runs)-1].end() {
			return "", damaged("a run of entries is out of order")
		}
		runs = append(runs, r)
		for p.next = max(from, r.seq); p.next < r.end() && p.roomEntries > 0 && p.roomBytes > 0; p.next++ {
			if !covers(inFlight, p.next) {
				start, stop := r.span(p.next)
				chosen = append(chosen, reference{r, p.next})
				p.roomEntries, p.roomBytes = p.roomEntries-1, p.roomBytes-(stop-start)
			}
		}
	}
	if err := s.fetchBlobs(ctx, st.bucket, runs); err != nil {
		return string(parts[0][:8]), err
	}
	p.entries, p.atEnd = resolve(p.entries, chosen), p.next >= end
	*page = p
	return "", nil
}

func covers(pieces []piece, seq uint64) bool {
	i, found := slices.BinarySearchFunc(pieces, seq, func(p piece, seq uint64) int { return cmp.Compare(p.from, seq) })
	return found || i > 0 && seq < pieces[i-1].to
}

// reference is an entry whose body may be yet to fetch.
type reference struct {
	run *run
	seq uint64
}

func resolve(entries []storage.Entry, references []reference) []storage.Entry {
	entries = slices.Grow(entries, len(references))
	for _, r := range references {
		entries = append(entries, r.run.entry(r.seq))
	}
	return entries
}

// runForParts takes a step whose answer is a list of strings.
func (s *Store) runForParts(ctx context.Context, st *step, least int) ([][]byte, error) {
	if err := s.run(ctx, st); err != nil {
		return nil, err
	}
	list, err := st.answer.ToArray()
	if err != nil || len(list) < least {
		return nil, failure(cmp.Or(err, errors.New("an answer is too short")))
	}
	parts := make([][]byte, len(list))
	for i := range list {
		parts[i] = bytesOf(list[i])
	}
	return parts, nil
}

// wanted is a field of a bucket's data, and about its size.
type wanted struct {
	field string
	size  int
}

// fetch gets fields a bounded amount at a time, so that other calls get a turn.
func (s *Store) fetch(ctx context.Context, bucket int, list []wanted) (values [][]byte, err error) {
	for len(list) > 0 {
		st := &step{bucket: bucket, command: "HMGET", key: s.buckets[bucket].data}
		for ; len(list) > 0 && len(st.args) < scriptItems && st.bytes < scriptBytes; list = list[1:] {
			st.args, st.bytes = append(st.args, list[0].field), st.bytes+list[0].size
		}
		parts, err := s.runForParts(ctx, st, len(st.args))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(parts, func(part []byte) bool { return len(part) == 0 }) {
			return nil, errGone
		}
		values = append(values, parts...)
	}
	return values, nil
}

func (s *Store) fetchBlobs(ctx context.Context, bucket int, runs []*run) error {
	runs = slices.DeleteFunc(runs, func(r *run) bool { return r.blob == "" })
	list := make([]wanted, len(runs))
	for i, r := range runs {
		list[i] = wanted{blobField(r.blob), r.size()}
	}
	values, err := s.fetch(ctx, bucket, list)
	for i, bodies := range values {
		if runs[i].bodies = bodies; len(bodies) != runs[i].size() {
			return damaged("the bodies of a run have the wrong size")
		}
	}
	return err
}

package redis

import (
	"context"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// Load implements storage.Store. A mailbox exists from a Load that raises its
// epoch, as it has that to remember.
func (s *Store) Load(ctx context.Context, mailbox storage.Mailbox, epoch uint64) (contents storage.Contents, err error) {
	id := mailbox.ID
	err = persist(func() (string, error) {
		parts, err := s.runForParts(ctx, &step{bucket: s.bucketOf(id), script: loadScript, args: []string{
			string(id[:]), string(putWide([]byte{byte(mailbox.Kind)}, epoch)),
		}}, 4)
		if err != nil {
			return "", err
		}
		bounds, pieces, held := fields{rest: parts[0]}, parts[1], parts[2]
		contents = storage.Contents{Next: bounds.number(), End: bounds.number(), State: parts[3]}
		if contents.Kept, err = s.fetchPieces(ctx, id, parsePieces(pieces)); err == nil {
			contents.Kept, err = s.fetchHeld(ctx, id, held, contents.Kept)
		}
		return string(pieces) + string(held), err
	})
	if err != nil {
		return storage.Contents{}, err
	}
	return contents, nil
}

func (s *Store) fetchPieces(ctx context.Context, id storage.MailboxID, pieces []piece) ([]storage.Entry, error) {
	startsRun := func(i int) bool { return i == 0 || pieces[i].run != pieces[i-1].run }
	var list []wanted
	for i, p := range pieces {
		if startsRun(i) {
			list = append(list, wanted{runField(id, p.run), 2 * inlineBytes})
		}
	}
	records, err := s.fetch(ctx, s.bucketOf(id), list)
	if err != nil {
		return nil, err
	}
	var (
		runs   []*run
		chosen []reference
		r      *run
	)
	for i, p := range pieces {
		if startsRun(i) {
			if r, err = parseRun(records[len(runs)]); err != nil {
				return nil, err
			}
			runs = append(runs, r)
		}
		if p.from < r.seq || p.to > r.end() { // the mailbox was deleted and begun again
			return nil, errGone
		}
		for seq := p.from; seq < p.to; seq++ {
			chosen = append(chosen, reference{r, seq})
		}
	}
	if err := s.fetchBlobs(ctx, s.bucketOf(id), runs); err != nil {
		return nil, err
	}
	return resolve(nil, chosen), nil
}

// fetchHeld appends the held entries on a list to kept.
func (s *Store) fetchHeld(ctx context.Context, id storage.MailboxID, held []byte, kept []storage.Entry) ([]storage.Entry, error) {
	var (
		seqs []uint64
		list []wanted
	)
	for f := (fields{rest: held}); f.more(); {
		seq := f.wide()
		seqs, list = append(seqs, seq), append(list, wanted{heldField(id, seq), f.count()})
	}
	records, err := s.fetch(ctx, s.bucketOf(id), list)
	for i, record := range records {
		r := pack.Read(record)
		tag := r.Text()
		if r.Err() != nil {
			return nil, failure(r.Err())
		}
		kept = append(kept, storage.Entry{Seq: seqs[i], Tag: tag, Body: r.Rest()})
	}
	return kept, err
}

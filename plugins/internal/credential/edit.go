package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/password"
)

const (
	largestImport = 10_000
	// mostMistakes is how many of an import's mistakes are reported at once.
	mostMistakes = 20
	// paceSample is how many passwords are hashed before an import's time is judged.
	paceSample = 32
)

// entry is a credential as an operator sends it. What it leaves out stays as it is.
type entry struct {
	Name
	Password *string      `json:"password"`
	Hash     *string      `json:"password_hash"`
	Grant    *grant.Terms `json:"grant"`
}

// complete checks e and fills it in from the stored credential. A password is
// left for hash.
func (s *Store) complete(ctx context.Context, e entry) (*Credential, error) {
	if err := e.Check(); err != nil {
		return nil, problem{err}
	}
	c := &Credential{Name: e.Name}
	if e.Grant == nil || e.Password == nil && e.Hash == nil {
		stored, err := s.space.get(ctx, e.Name)
		if err != nil {
			return nil, err
		}
		c = cmp.Or(stored, c)
	}
	if e.Grant != nil {
		c.Grant = *e.Grant
	}
	err := c.checkGrant()
	switch {
	case e.Password != nil && e.Hash != nil:
		err = errors.New("give password or password_hash, not both")
	case e.Password != nil:
		err = cmp.Or(err, password.Check([]byte(*e.Password)))
	case e.Hash != nil:
		c.Hash = *e.Hash
		err = cmp.Or(c.Check(), s.usable(c.Hash))
	case c.Hash == "":
		err = errors.New("a new credential needs password or password_hash")
	}
	if err != nil {
		return nil, problem{fmt.Errorf("%v: %w", e.Name, err)}
	}
	return c, nil
}

func (s *Store) hash(ctx context.Context, e entry, into *Credential) (err error) {
	if e.Password == nil {
		return nil
	}
	busy := s.Workers.Do(ctx, func() { into.Hash, err = password.New([]byte(*e.Password), s.config.Iterations) })
	return cmp.Or(busy, err)
}

func (s *Store) putCommand(ctx context.Context, e entry) (output any, err error) {
	defer s.forgetDecoys()
	err = s.space.edit(ctx, func() error {
		c, err := s.complete(ctx, e)
		if err != nil {
			return err
		}
		if err := s.hash(ctx, e, c); err != nil {
			return err
		}
		output = show(c)
		return s.space.put(ctx, c)
	})
	return output, err
}

type importInput struct {
	Credentials []entry `json:"credentials"`
}

func (s *Store) importCommand(ctx context.Context, input importInput) (any, error) {
	entries := input.Credentials
	if len(entries) == 0 || len(entries) > largestImport {
		return nil, problem{fmt.Errorf("credentials: must list 1 to %d", largestImport)}
	}
	defer s.forgetDecoys()
	return map[string]int{"imported": len(entries)}, s.space.edit(ctx, func() error {
		all, err := s.completeAll(ctx, entries)
		if err == nil {
			err = s.hashAll(ctx, entries, all)
		}
		if err != nil {
			return fmt.Errorf("nothing was imported: %w", err)
		}
		return s.space.putAll(ctx, all)
	})
}

// completeAll reports many mistakes at once, so that a long list is mended in one go.
func (s *Store) completeAll(ctx context.Context, entries []entry) ([]*Credential, error) {
	all, failures := make([]*Credential, len(entries)), make([]error, len(entries))
	first := map[Name]int{}
	var reads errgroup.Group
	reads.SetLimit(importWrites)
	for i, e := range entries {
		if earlier, twice := first[e.Name]; twice && e.Name != (Name{}) {
			failures[i] = problem{fmt.Errorf("%v is also credentials[%d]", e.Name, earlier)}
			continue
		}
		first[e.Name] = i
		reads.Go(func() error {
			all[i], failures[i] = s.complete(ctx, e)
			if _, mistake := errors.AsType[problem](failures[i]); mistake {
				return nil
			}
			return failures[i]
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var mistakes []error
	for i, err := range failures {
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("credentials[%d]: %w", i, err))
		}
	}
	if more := len(mistakes) - mostMistakes; more > 0 {
		mistakes = append(mistakes[:mostMistakes], fmt.Errorf("and %d more", more))
	}
	return all, errors.Join(mistakes...)
}

// hashAll gives up as soon as it is clear that the call's time will not do.
func (s *Store) hashAll(ctx context.Context, entries []entry, all []*Credential) error {
	var plain []int
	for i, e := range entries {
		if e.Password != nil {
			plain = append(plain, i)
		}
	}
	start := time.Now()
	deadline, bounded := ctx.Deadline()
	var done atomic.Int64
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(s.config.HashWorkers)
	for _, i := range plain {
		work.Go(func() error {
			if finished := done.Load(); bounded && finished >= paceSample {
				if fit := finished * int64(deadline.Sub(start)*9/10) / max(1, int64(time.Since(start))); fit < int64(len(plain)) {
					return problem{fmt.Errorf("only about %d passwords can be hashed in the time; import fewer at once, give password_hash, or raise the extension's timeout", fit)}
				}
			}
			defer done.Add(1)
			return s.hash(ctx, entries[i], all[i])
		})
		if ctx.Err() != nil {
			break
		}
	}
	if err := work.Wait(); err != nil || done.Load() == int64(len(plain)) {
		return err
	}
	return errors.New("the time is up")
}

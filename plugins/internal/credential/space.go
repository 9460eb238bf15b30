package credential

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weirmq/weir/sdk"
)

const (
	credentialPrefix = "credential/"
	importPrefix     = "import/"
	// importWrites is how many of an import's writes share one sync.
	importWrites = 256
)

// space is the credentials in the host's replicated space.
//
// The space has no transactions, so an import first stages each credential beside
// the one that it replaces, and then makes them all count with one write, of the
// key importPrefix+ID. An import that fails or dies before that has changed nothing.
type space struct {
	host sdk.Host
	// turn keeps this node's edits from undoing each other.
	turn chan struct{}
	// completed has the IDs of the imports that are known to be, which is for good.
	completed sync.Map
}

// slot is the stored value of one name.
type slot struct {
	Current *Credential `json:"current,omitempty"`
	// Staged takes Current's place if Import was completed.
	Staged *Credential `json:"staged,omitempty"`
	Import string      `json:"import,omitempty"`
}

// keyOf sorts as Name.compare does.
func keyOf(n Name) string { return credentialPrefix + n.Username + "\x00" + n.ClientID }

func (s *space) read(ctx context.Context, key string) (*sdk.Entry, error) {
	found, err := s.host.Get(ctx, &sdk.GetRequest{Space: sdk.Space_REPLICATED, Key: key})
	return found.GetEntry(), err
}

func (s *space) write(ctx context.Context, key string, value []byte) error {
	_, err := s.host.Put(ctx, &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: key, Value: value}})
	return err
}

func (s *space) get(ctx context.Context, name Name) (*Credential, error) {
	entry, err := s.read(ctx, keyOf(name))
	if entry == nil || err != nil {
		return nil, err
	}
	return s.resolve(ctx, entry)
}

// resolve returns the credential that counts, or nil.
func (s *space) resolve(ctx context.Context, entry *sdk.Entry) (*Credential, error) {
	var stored slot
	if json.Unmarshal(entry.Value, &stored) != nil {
		return nil, fmt.Errorf("the stored entry %.200q is damaged; delete it", entry.Key)
	}
	if stored.Import == "" {
		return stored.Current, nil
	}
	if _, known := s.completed.Load(stored.Import); known {
		return stored.Staged, nil
	}
	marker, err := s.read(ctx, importPrefix+stored.Import)
	if err != nil {
		return nil, err
	}
	if marker == nil {
		return stored.Current, nil
	}
	s.completed.Store(stored.Import, true)
	return stored.Staged, nil
}

func (s *space) list(ctx context.Context, prefix string, after Name, limit int) (page []*Credential, more bool, err error) {
	request := &sdk.ListRequest{Prefix: credentialPrefix + prefix, After: keyOf(after), Limit: uint32(limit + 1)}
	for {
		found, err := s.host.List(ctx, request)
		if err != nil {
			return nil, false, err
		}
		for _, entry := range found.Entries {
			c, err := s.resolve(ctx, entry)
			switch request.After = entry.Key; {
			case err != nil:
				return nil, false, err
			case c != nil && len(page) == limit:
				return page, true, nil
			case c != nil:
				page = append(page, c)
			}
		}
		if !found.More {
			return page, false, nil
		}
	}
}

// edit runs change while no other edit runs on this node.
func (s *space) edit(ctx context.Context, change func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return change()
	case <-ctx.Done():
		return fmt.Errorf("another edit is still running: %w", ctx.Err())
	}
}

func (s *space) put(ctx context.Context, c *Credential) error {
	return s.write(ctx, keyOf(c.Name), encode(slot{Current: c}))
}

func (s *space) delete(ctx context.Context, name Name) error {
	_, err := s.host.Delete(ctx, &sdk.DeleteRequest{Space: sdk.Space_REPLICATED, Key: keyOf(name)})
	return err
}

// putAll stores every credential or none.
func (s *space) putAll(ctx context.Context, all []*Credential) error {
	id := strings.ToLower(rand.Text())
	writes, staging := errgroup.WithContext(ctx)
	writes.SetLimit(importWrites)
	for _, c := range all {
		writes.Go(func() error {
			if err := staging.Err(); err != nil {
				return err
			}
			current, err := s.get(staging, c.Name)
			if err != nil {
				return err
			}
			return s.write(staging, keyOf(c.Name), encode(slot{Current: current, Staged: c, Import: id}))
		})
	}
	if err := writes.Wait(); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if err := s.write(ctx, importPrefix+id, nil); err != nil {
		return fmt.Errorf("either all or none were imported, and it is safe to import them again: %w", err)
	}
	return nil
}

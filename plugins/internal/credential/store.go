package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/sdk"
)

// Config is the configuration that basic and scram share.
type Config struct {
	// File is nil for the replicated space.
	File        *string     `json:"file"`
	Iterations  int         `json:"iterations"`
	HashWorkers int         `json:"hash_workers"`
	Grant       grant.Terms `json:"grant"`
}

// DefaultConfig leaves half of the processors to message traffic.
func DefaultConfig() Config {
	return Config{Iterations: password.DefaultIterations, HashWorkers: max(1, runtime.GOMAXPROCS(0)/2)}
}

// source is a file or the replicated space.
type source interface {
	// get returns nil if there is no such credential.
	get(ctx context.Context, name Name) (*Credential, error)
	// list returns those after a name, whose user names have a prefix.
	list(ctx context.Context, prefix string, after Name, limit int) (page []*Credential, more bool, err error)
}

// Store is one extension's credentials. It is safe for concurrent use.
type Store struct {
	// Workers must run all hashing.
	Workers *password.Workers

	config Config
	source source
	space  *space
	// usable says why the extension cannot check a password against a hash.
	usable func(hash string) error
	decoys decoys
}

// Open checks c and reads the file that it names, if any.
func Open(host sdk.Host, c Config, files map[string][]byte, usable func(hash string) error) (*Store, error) {
	if err := password.CheckIterations(c.Iterations); err != nil {
		return nil, fmt.Errorf("config.iterations: %w", err)
	}
	if c.HashWorkers < 1 {
		return nil, errors.New("config.hash_workers: must be at least 1")
	}
	if err := c.Grant.Check(nil); err != nil {
		return nil, fmt.Errorf("config.grant.%w", err)
	}
	s := &Store{Workers: password.NewWorkers(c.HashWorkers, password.Crowding), config: c, usable: usable}
	s.space = &space{host: host, turn: make(chan struct{}, 1)}
	if s.source = s.space; c.File == nil {
		return s, nil
	}
	content, given := files[*c.File]
	if !given {
		return nil, fmt.Errorf("config.file: %q is not a file, or is not among the extension's files", *c.File)
	}
	file, err := ParseFile(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", *c.File, err)
	}
	all := newSorted(file)
	s.source = all
	s.warnOfUnusable(host, all)
	return s, nil
}

func (s *Store) warnOfUnusable(host sdk.Host, all []*Credential) {
	var first error
	count := 0
	for _, c := range all {
		if err := s.usable(c.Hash); err != nil {
			if count++; first == nil {
				first = fmt.Errorf("%v: %w", c.Name, err)
			}
		}
	}
	if count > 0 {
		host.Logger().Warn("some of the file's passwords cannot be used", "file", *s.config.File, "count", count, "first", first)
	}
}

// Find returns the first of the names' credentials that exists, or nil. It looks
// them all up, so that its time does not tell which do.
func (s *Store) Find(ctx context.Context, names ...Name) (*Credential, error) {
	found, errs := make([]*Credential, len(names)), make([]error, len(names))
	var reads sync.WaitGroup
	for i, name := range names {
		switch read := func() { found[i], errs[i] = s.source.get(ctx, name) }; {
		case name.Check() != nil:
		case s.config.File != nil:
			read()
		default: // in a cluster, each waits for a round trip to Kafka
			reads.Go(read)
		}
	}
	reads.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, fmt.Errorf("reading the credentials: %w", err)
	}
	return cmp.Or(found...), nil
}

// GrantFor works out the grant of a client that has proved to know c's password.
func (s *Store) GrantFor(client *sdk.Client, c *Credential) (*sdk.Grant, error) {
	// With a credential for a client ID alone, nobody has checked the user name.
	proved := &sdk.Client{Id: client.GetId(), Username: c.Username, Listener: client.GetListener()}
	return c.Grant.Over(s.config.Grant).For(proved, cmp.Or(c.Username, c.ClientID), nil)
}

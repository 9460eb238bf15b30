package credential

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/weirmq/weir/plugins/internal/password"
)

const (
	decoyKey = "decoy-secret"
	// decoyLife is how soon nodes that each made a secret agree on one, and new
	// credentials are imitated.
	decoyLife = time.Minute
	// decoyTimeout keeps an outage of storage from holding up logins by a file.
	decoyTimeout = time.Second
	// decoySample is how many credentials of the replicated space are imitated.
	decoySample = 1000
)

// decoys is what stands in for credentials that do not exist.
type decoys struct {
	mu      sync.Mutex
	secret  []byte
	hashes  []string
	expires time.Time
}

// Decoy returns a hash to go through the motions with for an unknown name. It is
// that of a real credential, so that unknown names cost what known ones do,
// whatever mix of hashes there is: never let a client in for matching it. The
// noise is the same for the same name, on every node and after a restart, and no
// client can predict it. Call Decoy for known names too, as it takes time.
func (s *Store) Decoy(ctx context.Context, name string) (hash string, noise []byte) {
	secret, hashes := s.currentDecoys(ctx)
	mac := hmac.New(sha512.New, secret)
	mac.Write([]byte(name))
	sum := mac.Sum(nil)
	return hashes[binary.BigEndian.Uint64(sum)%uint64(len(hashes))], sum[8:]
}

func (s *Store) currentDecoys(ctx context.Context) (secret []byte, hashes []string) {
	d := &s.decoys
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Now().Before(d.expires) {
		return d.secret, d.hashes
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), decoyTimeout)
	defer cancel()
	if d.secret == nil {
		d.secret = []byte(rand.Text())
	}
	// While storage fails, what this node has will do.
	if entry, err := s.space.read(ctx, decoyKey); entry != nil {
		d.secret = entry.Value
	} else if err == nil {
		_ = s.space.write(ctx, decoyKey, d.secret)
	}
	if s.config.File == nil || d.hashes == nil {
		d.hashes = s.sample(ctx)
	}
	d.expires = time.Now().Add(decoyLife)
	return d.secret, d.hashes
}

func (s *Store) sample(ctx context.Context) (hashes []string) {
	limit := decoySample
	if s.config.File != nil {
		limit = math.MaxInt
	}
	page, _, _ := s.source.list(ctx, "", Name{}, limit) // without them, the default stands in
	for _, c := range page {
		if s.usable(c.Hash) == nil {
			hashes = append(hashes, c.Hash)
		}
	}
	if hashes == nil {
		return []string{password.Blank(s.config.Iterations).String()}
	}
	return hashes
}

// forgetDecoys has the next login imitate what an edit has changed.
func (s *Store) forgetDecoys() {
	s.decoys.mu.Lock()
	defer s.decoys.mu.Unlock()
	s.decoys.expires = time.Time{}
}

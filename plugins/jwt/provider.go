package jwt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	// lookInterval is how long an instance goes without seeing what others fetched.
	lookInterval = time.Second
	// missInterval is the least time between fetches for unknown keys, which any
	// client can cause.
	missInterval = 2 * time.Second
	// missTimeoutMs bounds each request that a connecting client waits for.
	missTimeoutMs = 2000
	// retryInterval is the longest wait after a failed fetch.
	retryInterval = 10 * time.Second
	// storageTimeout keeps an outage of the broker's storage from holding up a fetch.
	storageTimeout = time.Second
)

// provider keeps the keys of a JWKS. What it knows lives in the host's cache, as a
// WASM module runs as many instances, which should not each fetch. A copy in the
// replicated space lets a broker restart during the issuer's outage.
type provider struct {
	host   sdk.Host
	config *config
	// turn is held while fetching.
	turn chan struct{}
	seen atomic.Pointer[view]
}

// record is the stored form of what is known about the JWKS.
type record struct {
	Document []byte    `json:"document"`
	Fetched  time.Time `json:"fetched"`
	// Tried is when a fetch last ended, and Missed the last that an unknown key caused.
	Tried  time.Time `json:"tried,omitzero"`
	Missed time.Time `json:"missed,omitzero"`
	// Saved says that the replicated space has Document.
	Saved bool `json:"saved,omitempty"`
	// Problem is why the latest fetch failed, if it did.
	Problem string `json:"problem,omitempty"`
}

// view is a record as this instance last saw it.
type view struct {
	record
	keys   []key
	looked time.Time
}

func newProvider(host sdk.Host, c *config) *provider {
	p := &provider{host: host, config: c, turn: make(chan struct{}, 1)}
	p.seen.Store(&view{})
	return p
}

// name keeps the keys of a source that is no longer configured out of use.
func (p *provider) name() string {
	return fmt.Sprintf("jwks/%x", sha256.Sum256([]byte(cmp.Or(p.config.JWKSURL, p.config.Issuer))))
}

// candidates returns the keys that may have signed a token. An error means that
// there may be one that could not be fetched.
func (p *provider) candidates(ctx context.Context, algorithm, id string) ([]key, error) {
	v := p.seen.Load()
	if time.Since(v.looked) >= lookInterval {
		v = p.look(ctx, sdk.Space_CACHE)
	}
	if found := candidates(p.trusted(v), algorithm, id); found != nil {
		return found, nil
	}
	v, err := p.refresh(ctx, true, func(v *view) bool {
		return candidates(p.trusted(v), algorithm, id) == nil && over(missInterval, v.Missed)
	})
	found := candidates(p.trusted(v), algorithm, id)
	if found != nil {
		return found, nil
	}
	return nil, err
}

// ahead reports whether the system's date has been set back since a moment.
func ahead(moment time.Time) bool { return time.Until(moment.Round(0)) > time.Second }

// over reports whether a wait has passed, or can no longer be measured.
func over(wait time.Duration, since time.Time) bool { return time.Since(since) >= wait || ahead(since) }

func (p *provider) trusted(v *view) []key {
	if time.Since(v.Fetched) > p.config.JWKSMaxAge {
		return nil
	}
	return v.keys
}

// refresh fetches the keys if that is due once it has its turn. The error is that
// of the latest fetch, whoever made it.
func (p *provider) refresh(ctx context.Context, missed bool, due func(*view) bool) (*view, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return p.seen.Load(), fmt.Errorf("the JWKS is still being fetched: %w", ctx.Err())
	}
	v := p.look(ctx, sdk.Space_CACHE)
	if due(v) {
		var timeoutMs uint32
		if missed {
			timeoutMs = missTimeoutMs
		}
		document, err := p.fetch(ctx, timeoutMs)
		// Another instance may have done better meanwhile.
		next := p.look(ctx, sdk.Space_CACHE).record
		if err != nil {
			next.Problem = err.Error()
		} else {
			next = record{Document: document, Fetched: time.Now(), Missed: next.Missed}
		}
		if next.Tried = time.Now(); missed {
			next.Missed = next.Tried
		}
		p.store(ctx, sdk.Space_CACHE, next)
		v = p.adopt(next)
	}
	if v.Problem != "" {
		return v, errors.New(v.Problem)
	}
	return v, nil
}

func (p *provider) tickInterval() time.Duration { return min(p.config.JWKSRefresh, retryInterval) }

// tick keeps the keys fresh, and returns what is wrong with them.
func (p *provider) tick(ctx context.Context) error {
	if p.look(ctx, sdk.Space_CACHE).Document == nil {
		if saved := p.look(ctx, sdk.Space_REPLICATED); saved.Document != nil {
			p.store(ctx, sdk.Space_CACHE, saved.record)
		}
	}
	v, err := p.refresh(ctx, false, func(v *view) bool {
		if v.Problem != "" {
			return over(p.tickInterval()/2, v.Tried)
		}
		// Restored keys have not been tried since the start.
		return v.Tried.IsZero() || over(p.config.JWKSRefresh, v.Fetched)
	})
	if err == nil && !v.Saved {
		p.store(ctx, sdk.Space_REPLICATED, record{Document: v.Document, Fetched: v.Fetched})
		if latest := p.look(ctx, sdk.Space_CACHE).record; latest.Fetched.Equal(v.Fetched) {
			latest.Saved = true
			p.store(ctx, sdk.Space_CACHE, latest)
		}
	}
	if err != nil && p.trusted(v) != nil {
		err = fmt.Errorf("%w; the keys from before serve until %s", err, v.Fetched.Add(p.config.JWKSMaxAge).UTC().Format(time.RFC3339))
	}
	return err
}

// look takes up the record in a space, if there is one to be had.
func (p *provider) look(ctx context.Context, space sdk.Space) *view {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	var stored record
	found, err := p.host.Get(ctx, &sdk.GetRequest{Space: space, Key: p.name()})
	if err != nil || json.Unmarshal(found.GetEntry().GetValue(), &stored) != nil {
		stored = p.seen.Load().record
	}
	return p.adopt(stored)
}

// adopt makes r this instance's view, unless that has newer keys.
func (p *provider) adopt(r record) *view {
	for {
		last := p.seen.Load()
		next := &view{record: r, keys: last.keys, looked: time.Now()}
		if r.Fetched.Before(last.Fetched) && (r.Fetched.IsZero() || !ahead(last.Fetched)) {
			next.record = last.record
		} else if !bytes.Equal(r.Document, last.Document) {
			next.keys, _ = parseJWKS(r.Document) // it parsed when it was fetched
		}
		if p.seen.CompareAndSwap(last, next) {
			return next
		}
	}
}

// store only spares later fetches, so a failure is not worth a client's refusal.
func (p *provider) store(ctx context.Context, space sdk.Space, r record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storageTimeout)
	defer cancel()
	encoded, _ := json.Marshal(r) // a record always encodes
	if _, err := p.host.Put(ctx, &sdk.PutRequest{Space: space, Entry: &sdk.Entry{Key: p.name(), Value: encoded}}); err != nil {
		p.host.Logger().Debug("could not keep the JWKS", "space", space, "error", err)
	}
}

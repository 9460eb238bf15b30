package sdktest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/sdk"
)

// The broker's own bounds.
const (
	longestKey   = 4 << 10
	largestValue = 512 << 10
	longestPage  = 1000
)

type place struct {
	space sdk.Space
	key   string
}

func (p place) check() error {
	if (p.space == sdk.Space_REPLICATED || p.space == sdk.Space_CACHE) && p.key != "" && len(p.key) <= longestKey {
		return nil
	}
	return fmt.Errorf("the space must be REPLICATED or CACHE, and a key must have 1 to %d bytes", longestKey)
}

type stored struct {
	value []byte
	since time.Time
	ttl   time.Duration
}

// Get reads a key. An entry with a time to live goes by the clock, which
// testing/synctest can fake.
func (h *Host) Get(_ context.Context, r *sdk.GetRequest) (*sdk.GetResponse, error) {
	at := place{r.GetSpace(), r.GetKey()}
	if err := at.check(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	entry, found := h.entries[at]
	if !found || entry.ttl > 0 && time.Since(entry.since) >= entry.ttl {
		return &sdk.GetResponse{}, nil
	}
	return &sdk.GetResponse{Entry: &sdk.Entry{Key: at.key, Value: bytes.Clone(entry.value)}}, nil
}

// Put sets a key.
func (h *Host) Put(_ context.Context, r *sdk.PutRequest) (*sdk.PutResponse, error) {
	at, value := place{r.GetSpace(), r.GetEntry().GetKey()}, r.GetEntry().GetValue()
	switch err := at.check(); {
	case err != nil:
		return nil, err
	case len(value) > largestValue:
		return nil, fmt.Errorf("a value may have %d bytes", largestValue)
	case r.TtlMs != 0 && at.space != sdk.Space_CACHE:
		return nil, fmt.Errorf("only an entry in %v can expire", sdk.Space_CACHE)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.entries == nil {
		h.entries = map[place]stored{}
	}
	ttl := time.Duration(min(r.TtlMs, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond
	h.entries[at] = stored{bytes.Clone(value), time.Now(), ttl}
	return &sdk.PutResponse{}, nil
}

// Delete removes a key.
func (h *Host) Delete(_ context.Context, r *sdk.DeleteRequest) (*sdk.DeleteResponse, error) {
	at := place{r.GetSpace(), r.GetKey()}
	if err := at.check(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.entries, at)
	return &sdk.DeleteResponse{}, nil
}

// List reads a page of the REPLICATED space.
func (h *Host) List(_ context.Context, r *sdk.ListRequest) (*sdk.ListResponse, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []*sdk.Entry
	for at, entry := range h.entries {
		if at.space == sdk.Space_REPLICATED && strings.HasPrefix(at.key, r.GetPrefix()) && at.key > r.GetAfter() {
			all = append(all, &sdk.Entry{Key: at.key, Value: bytes.Clone(entry.value)})
		}
	}
	slices.SortFunc(all, func(a, b *sdk.Entry) int { return cmp.Compare(a.Key, b.Key) })
	limit := int(min(cmp.Or(r.GetLimit(), longestPage), longestPage))
	return &sdk.ListResponse{Entries: all[:min(limit, len(all))], More: len(all) > limit}, nil
}

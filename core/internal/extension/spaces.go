package extension

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/weirmq/weir/sdk"
)

// The bounds on an extension's key-value spaces.
const (
	longestKey   = 4 << 10
	largestValue = 512 << 10
	cacheBytes   = 64 << 20
	// entryCost is what a cached entry takes beside its key and value.
	entryCost    = 128
	longestPage  = 1000
	largestPage  = 2 << 20
	storedFormat = 1
)

// prefix starts the extension's keys among the broker's settings. The length
// keeps one extension's name from being the start of another's key.
func (h *host) prefix() string { return fmt.Sprintf("kv/%d/%s/", len(h.record.name), h.record.name) }

func (h *host) checkKey(space sdk.Space, key string) error {
	switch {
	case h.closed.Load():
		return errClosed
	case space != sdk.Space_REPLICATED && space != sdk.Space_CACHE:
		return fmt.Errorf("%v is not a space; use REPLICATED or CACHE", space)
	case key == "" || len(key) > longestKey:
		return fmt.Errorf("a key must have 1 to %d bytes", longestKey)
	}
	return nil
}

func (h *host) Get(ctx context.Context, r *sdk.GetRequest) (*sdk.GetResponse, error) {
	if err := h.checkKey(r.GetSpace(), r.GetKey()); err != nil {
		return nil, err
	}
	if r.Space == sdk.Space_CACHE {
		return &sdk.GetResponse{Entry: h.cache.get(r.Key)}, nil
	}
	response, wanted := &sdk.GetResponse{}, h.prefix()+r.Key
	return response, h.broker.ReadSettings(ctx, wanted, func(key, stored []byte) bool {
		if string(key) == wanted {
			response.Entry = &sdk.Entry{Key: r.Key, Value: bytes.Clone(stored[1:])}
		}
		return false
	})
}

func (h *host) Put(ctx context.Context, r *sdk.PutRequest) (*sdk.PutResponse, error) {
	entry := r.GetEntry()
	if err := h.checkKey(r.GetSpace(), entry.GetKey()); err != nil {
		return nil, err
	}
	switch {
	case len(entry.Value) > largestValue:
		return nil, fmt.Errorf("a value may have %d bytes", largestValue)
	case r.Space == sdk.Space_CACHE:
		h.cache.put(entry, r.TtlMs)
		return &sdk.PutResponse{}, nil
	case r.TtlMs != 0:
		return nil, fmt.Errorf("only an entry in %v can expire", sdk.Space_CACHE)
	}
	// The leading byte also keeps an empty value from being a deletion.
	return &sdk.PutResponse{}, h.broker.WriteSetting(ctx, h.prefix()+entry.Key, append([]byte{storedFormat}, entry.Value...))
}

func (h *host) Delete(ctx context.Context, r *sdk.DeleteRequest) (*sdk.DeleteResponse, error) {
	if err := h.checkKey(r.GetSpace(), r.GetKey()); err != nil {
		return nil, err
	}
	if r.Space == sdk.Space_CACHE {
		h.cache.remove(r.Key)
		return &sdk.DeleteResponse{}, nil
	}
	return &sdk.DeleteResponse{}, h.broker.WriteSetting(ctx, h.prefix()+r.Key, nil)
}

func (h *host) List(ctx context.Context, r *sdk.ListRequest) (*sdk.ListResponse, error) {
	if h.closed.Load() {
		return nil, errClosed
	}
	page, size, prefix := &sdk.ListResponse{}, 0, h.prefix()
	limit := int(min(cmp.Or(r.GetLimit(), longestPage), longestPage))
	return page, h.broker.ReadSettings(ctx, prefix+max(r.GetPrefix(), r.GetAfter()+"\x00"), func(stored, value []byte) bool {
		key, ours := strings.CutPrefix(string(stored), prefix)
		if !ours || !strings.HasPrefix(key, r.GetPrefix()) {
			return false
		}
		if page.More = len(page.Entries) == limit || size >= largestPage; !page.More {
			page.Entries = append(page.Entries, &sdk.Entry{Key: key, Value: bytes.Clone(value[1:])})
			size += len(key) + len(value)
		}
		return !page.More
	})
}

// cache is the CACHE space. It forgets what was used least recently.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, cached]
	bytes   int
}

type cached struct {
	value []byte
	// expires is zero for an entry that does not.
	expires time.Time
}

func newCache() *cache {
	c := &cache{}
	// It fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(key string, entry cached) { c.bytes -= entryCost + len(key) + len(entry.value) })
	return c
}

func (c *cache) get(key string) *sdk.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries.Get(key)
	if !found || !entry.expires.IsZero() && !time.Now().Before(entry.expires) {
		c.entries.Remove(key)
		return nil
	}
	return &sdk.Entry{Key: key, Value: bytes.Clone(entry.value)}
}

func (c *cache) put(e *sdk.Entry, ttlMs uint64) {
	entry := cached{value: bytes.Clone(e.Value)}
	if ttlMs > 0 {
		entry.expires = time.Now().Add(time.Duration(min(ttlMs, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(e.Key)
	c.entries.Add(e.Key, entry)
	for c.bytes += entryCost + len(e.Key) + len(e.Value); c.bytes > cacheBytes; {
		c.entries.RemoveOldest()
	}
}

func (c *cache) remove(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

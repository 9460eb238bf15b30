package api

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weirmq/weir/internal/control"
)

// recordFormat is the byte before the JSON of a stored record.
const recordFormat = 1

// records are values of one type among the broker's settings, under a prefix.
type records[T any] struct {
	settings control.Settings
	prefix   string
}

func (r records[T]) put(ctx context.Context, key string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return r.settings.WriteSetting(ctx, r.prefix+key, append([]byte{recordFormat}, data...))
}

func (r records[T]) remove(ctx context.Context, key string) error {
	return r.settings.WriteSetting(ctx, r.prefix+key, nil)
}

func (r records[T]) get(ctx context.Context, key string) (value T, found bool, err error) {
	err = r.scan(ctx, key, func(first string, stored T) bool {
		if found = first == key; found {
			value = stored
		}
		return false
	})
	return value, found, err
}

// scan visits the records at and after from, in key order, until visit returns false.
func (r records[T]) scan(ctx context.Context, from string, visit func(key string, value T) bool) error {
	var unreadable error
	err := r.settings.ReadSettings(ctx, r.prefix+from, func(stored, data []byte) bool {
		key, ours := strings.CutPrefix(string(stored), r.prefix)
		if !ours {
			return false
		}
		var value T
		if data[0] != recordFormat || json.Unmarshal(data[1:], &value) != nil {
			unreadable = fmt.Errorf("the setting %q is damaged, or was stored by a newer Weir", stored)
			return false
		}
		return visit(key, value)
	})
	if err != nil {
		return err
	}
	return unreadable
}

// page returns the records that keep accepts.
func (r records[T]) page(ctx context.Context, p Paging, keep func(T) bool) (items []T, next string, err error) {
	span, err := spanOf(p)
	if err != nil {
		return nil, "", err
	}
	err = r.scan(ctx, span.After, func(key string, value T) bool {
		switch {
		case !keep(value):
		case len(items) == p.Limit:
			next = key
		default:
			items = append(items, value)
		}
		return next == ""
	})
	return items, cursorOf(next), err
}

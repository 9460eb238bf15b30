package config

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"time"
)

// pollInterval is how often the file is read. Polling also sees the symbolic link
// that Kubernetes swaps.
const pollInterval = 250 * time.Millisecond

// Watch calls changed whenever the file has got other contents and kept them for
// two polls, so that it is not read half written. It returns when ctx ends.
func (c *Config) Watch(ctx context.Context, changed func()) {
	if folderOf(c.File) == "" {
		return
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	told, last, same := c.text, c.text, 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now, _ := readAtMost(c.File, maxFileSize+1) // Load says why it cannot be read
		if same++; !bytes.Equal(now, last) {
			last, same = now, 0
		}
		if same == 2 && !bytes.Equal(now, told) {
			told = now
			changed()
		}
	}
}

// NeedRestart lists the sections in which next differs from c by more than a
// reload applies.
func (c *Config) NeedRestart(next *Config) []string {
	var keys []string
	before, after := reflect.ValueOf(c.fixed()), reflect.ValueOf(next.fixed())
	for field, value := range before.Fields() {
		if key := keyOf(field); key != "" && !reflect.DeepEqual(value.Interface(), after.FieldByIndex(field.Index).Interface()) {
			keys = append(keys, key)
		}
	}
	return keys
}

// fixed is c without what a reload applies.
func (c *Config) fixed() Config {
	f := *c
	f.Auth, f.ACL, f.Extensions, f.Integrations, f.Clients = Auth{}, nil, nil, nil, Clients{}
	f.Listeners = maps.Clone(c.Listeners)
	for name, l := range f.Listeners {
		l.Auth = nil
		f.Listeners[name] = l
	}
	return f
}

package config

import (
	"encoding/json"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/weirmq/weir/core"
)

// Options returns the broker's part of the configuration. Listeners are in the
// order of their names.
func (c *Config) Options() core.Options {
	o := core.Options{
		DataDir:             string(c.DataDir),
		Cluster:             c.Cluster.options(),
		Auth:                c.Auth.options(),
		Extensions:          c.extensionOptions(),
		Applications:        c.Clients.Applications,
		AllowIdentityChange: c.Clients.AllowIdentityChange,
		SharedStrategy:      c.Shared.Strategy,
		Limits:              overlayLimits(core.Limits{}, c.Limits),
		Rates:               c.Rates.options(),
	}
	for _, name := range slices.Sorted(maps.Keys(c.Listeners)) {
		o.Listeners = append(o.Listeners, c.Listeners[name].options(name))
	}
	return o
}

func (l Listener) options(name string) core.Listener {
	o := core.Listener{
		Name:               name,
		Type:               l.Type,
		Address:            string(l.Address),
		Path:               l.Path,
		AllowedOrigins:     l.AllowedOrigins,
		ClientCAFile:       string(l.ClientCAFile),
		ClientCertOptional: l.ClientCertOptional,
		CRLFile:            string(l.CRLFile),
		ProxyProtocol:      l.ProxyProtocol,
	}
	for _, pair := range l.keyPairs() {
		o.Certificates = append(o.Certificates, core.KeyPair{CertFile: string(pair.CertFile), KeyFile: string(pair.KeyFile)})
	}
	for _, network := range l.TrustedProxies {
		o.TrustedProxies = append(o.TrustedProxies, netip.MustParsePrefix(string(network)))
	}
	if l.Auth != nil {
		o.Auth = new(l.Auth.options())
	}
	return o
}

func (l Listener) keyPairs() []KeyPair {
	if first := (KeyPair{l.CertFile, l.KeyFile}); first != (KeyPair{}) {
		return append([]KeyPair{first}, l.Certificates...)
	}
	return l.Certificates
}

func (a Auth) options() core.Auth {
	return core.Auth{Chain: a.Chain, Anonymous: a.Anonymous != nil && *a.Anonymous}
}

func (o Opaque) json() []byte {
	if o == nil {
		return []byte("{}")
	}
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // The reader puts only JSON's own types into an Opaque.
	}
	return data
}

// overlayLimits returns base with the fields that are set in top. Each is Limits
// or core.Limits, whose fields have the same names and are all integers.
func overlayLimits[L any](base L, top any) L {
	for field, value := range reflect.ValueOf(top).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(&base).Elem().FieldByName(field.Name).SetInt(value.Int())
		}
	}
	return base
}

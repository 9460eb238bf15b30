package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/admin"
)

// check adds to the mistakes found while reading those that only the merged
// whole shows, and leaves out any that may just follow from an earlier one.
func (c *Config) check(found []error) []error {
	for _, stage := range []func() []error{c.checkAdmin, c.checkListeners, c.checkExtensions, c.checkOptions, c.checkDataDir} {
		earlier := found
		for _, err := range stage() {
			if !slices.ContainsFunc(earlier, func(cause error) bool { return follows(err, cause) }) {
				found = append(found, err)
			}
		}
	}
	return found
}

// follows reports whether cause may explain effect: a misspelt or unreadable key
// leaves its section incomplete, and so does a broken extension the auth chains.
func follows(effect, cause error) bool {
	var later, first *problem
	if !errors.As(effect, &later) || !errors.As(cause, &first) {
		return false
	}
	section := first.key[:strings.LastIndex(first.key, ".")+1]
	if section == "limits." || section == "rates." {
		return later.key == first.key
	}
	if top, _, _ := strings.Cut(section, "."); (top == "auth" || top == "extensions") && isAboutAccess(later.key) {
		return true
	}
	return strings.HasPrefix(later.key+".", section)
}

// isAboutAccess includes a listener's address, which is refused beyond loopback
// if nothing says who may connect.
func isAboutAccess(key string) bool {
	return slices.Contains(strings.Split(key, "."), "auth") || strings.HasSuffix(key, ".address")
}

// Blame attributes err to the place that set key.
func (c *Config) Blame(key string, err error) error {
	return &problem{c.origins.of(key), key, err}
}

// Locate adds to each *core.OptionError in err the place that set its key.
func (c *Config) Locate(err error) error { return errors.Join(c.locate(err)...) }

func (c *Config) locate(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.As(err, new(*core.OptionError)) {
		var located []error
		for _, each := range joined.Unwrap() {
			located = append(located, c.locate(each)...)
		}
		return located
	}
	if option, ok := errors.AsType[*core.OptionError](err); ok {
		err = option.Err
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w; correct the path, which in a file is relative to that file's folder", err)
		}
		return []error{c.Blame(c.writtenKey(option.Key), err)}
	}
	if err == nil {
		return nil
	}
	return []error{err}
}

func (c *Config) checkOptions() []error { return c.locate(c.Options().Check()) }

// shortestToken is too long to guess at the rate that the admin server allows.
const shortestToken = 8

func (c *Config) checkAdmin() []error {
	var found []error
	if token := c.Admin.Token; token != "" && (len(token) < shortestToken || strings.ContainsFunc(string(token), func(r rune) bool { return r <= ' ' || r > '~' })) {
		found = append(found, c.Blame("admin.token", fmt.Errorf("must be at least %d ASCII characters without spaces; remove the key to have one made", shortestToken)))
	}
	if (c.Admin.CertFile == "") != (c.Admin.KeyFile == "") {
		found = append(found, c.Blame("admin.cert_file", errors.New("goes together with key_file; set both")))
	} else if c.Admin.CertFile != "" {
		if err := admin.CheckCertificate(string(c.Admin.CertFile), string(c.Admin.KeyFile)); err != nil {
			found = append(found, c.Blame("admin.cert_file", err))
		}
	}
	return found
}

func (c *Config) checkDataDir() []error {
	if info, err := os.Stat(string(c.DataDir)); err == nil && !info.IsDir() {
		return []error{c.Blame("data_dir", fmt.Errorf("%q is a file; name a folder", c.DataDir))}
	}
	return nil
}

func (c *Config) checkListeners() []error {
	var found []error
	fail := func(key, message string) { found = append(found, c.Blame(key, errors.New(message))) }
	if len(c.Listeners) == 0 {
		fail(listenersKey, "is empty, so no client could connect; add a listener, or remove the key for the default ones")
	}
	inherited := false
	type socket struct {
		key     string
		address Address
	}
	taken := []socket{{"admin.address", c.Admin.Address}}
	for _, name := range slices.Sorted(maps.Keys(c.Listeners)) {
		listener, key := c.Listeners[name], listenersKey+"."+name
		if listener.Type == "" {
			fail(key+".type", "is missing; set it to tcp, tls, ws or wss")
		}
		if listener.Address == "" {
			fail(key+".address", `is missing; set it to host:port, like "127.0.0.1:1883"`)
		}
		if i := slices.IndexFunc(taken, func(s socket) bool { return sameSocket(s.address, listener.Address) }); i >= 0 {
			fail(key+".address", fmt.Sprintf("%s is also %s; give one of them another port", taken[i].address, taken[i].key))
		}
		taken = append(taken, socket{key + ".address", listener.Address})
		if listener.Auth == nil {
			inherited = true
		} else if listener.Auth.admitsNobody() {
			fail(key+".auth.anonymous", admitsNobody)
		}
	}
	if inherited && c.Auth.admitsNobody() {
		fail("auth.anonymous", admitsNobody)
	}
	return found
}

const admitsNobody = "is false and there is no chain beside it, so nobody could connect; add a chain, or set it to true"

// admitsNobody catches what core cannot see: to core, false is the same as
// unset, which admits anyone on loopback.
func (a Auth) admitsNobody() bool { return a.Anonymous != nil && !*a.Anonymous && len(a.Chain) == 0 }

func sameSocket(a, b Address) bool {
	hostA, portA, _ := net.SplitHostPort(string(a))
	hostB, portB, _ := net.SplitHostPort(string(b))
	everywhere := func(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
	return portA == portB && portA != "0" && portA != "" && (hostA == hostB || everywhere(hostA) || everywhere(hostB))
}

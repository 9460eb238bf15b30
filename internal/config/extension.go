package config

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/weirmq/weir/sdk"
)

const (
	extensionsKey   = "extensions"
	integrationsKey = "integrations"
	// aclKey is also the name of the extension that the section stands for.
	aclKey = "acl"
)

// Bundled are the extensions that are part of the program.
type Bundled struct{ Extensions, Integrations Catalog }

// Catalog maps the names that `use` accepts to their constructors.
type Catalog map[string]func() sdk.Extension

// In returns what may be used in a section of the configuration.
func (b Bundled) In(section string) Catalog {
	return map[string]Catalog{extensionsKey: b.Extensions, integrationsKey: b.Integrations}[section]
}

// Extension is one entry under extensions or integrations.
type Extension struct {
	Use     string   `yaml:"use,omitempty"`
	Wasm    Path     `yaml:"wasm,omitempty"`
	Command []string `yaml:"command,omitempty"`
	Runtime string   `yaml:"runtime,omitempty" oneof:"process builtin"`

	Config  Opaque   `yaml:"config,omitempty"`
	Files   []string `yaml:"files,omitempty"`
	Timeout Duration `yaml:"timeout,omitempty"`
	HTTP    HTTP     `yaml:"http,omitempty"`

	SHA256    string            `yaml:"sha256,omitempty"`
	Memory    Size              `yaml:"memory,omitempty"`
	CPUTime   Duration          `yaml:"cpu_time,omitempty"`
	Instances int               `yaml:"instances,omitempty"`
	Env       map[string]Secret `yaml:"env,omitempty"`

	Topics  []string `yaml:"topics,omitempty"`
	Events  []string `yaml:"events,omitempty" oneof:"connected disconnected subscribed unsubscribed refused"`
	Publish []string `yaml:"publish,omitempty"`
	Paused  bool     `yaml:"paused,omitempty"`
}

// HTTP is what an extension may reach through the broker.
type HTTP struct {
	Allow     []string `yaml:"allow,omitempty"`
	CAFile    Path     `yaml:"ca_file,omitempty"`
	CertFile  Path     `yaml:"cert_file,omitempty"`
	KeyFile   Path     `yaml:"key_file,omitempty"`
	Timeout   Duration `yaml:"timeout,omitempty"`
	ReplySize Size     `yaml:"reply_size,omitempty"`
}

// ACL is short for an extension that uses opa on a folder of policies.
type ACL struct {
	Policies Path     `yaml:"policies"`
	Runtime  string   `yaml:"runtime,omitempty" oneof:"process builtin"`
	Config   Opaque   `yaml:"config,omitempty"`
	Timeout  Duration `yaml:"timeout,omitempty"`
}

// declared is an extension with the place where it was written.
type declared struct {
	Extension
	name string
	// key is that of its entry, and section the one that says what it may use.
	key, section string
}

func (c *Config) declared() []declared {
	var all []declared
	for _, name := range slices.Sorted(maps.Keys(c.Extensions)) {
		all = append(all, declared{c.Extensions[name], name, extensionsKey + "." + name, extensionsKey})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Integrations)) {
		all = append(all, declared{c.Integrations[name], name, integrationsKey + "." + name, integrationsKey})
	}
	if a := c.ACL; a != nil {
		all = append(all, declared{Extension{Use: "opa", Runtime: a.Runtime, Config: a.Config, Timeout: a.Timeout}, aclKey, aclKey, extensionsKey})
	}
	return all
}

// writtenKey turns a key of core's, which knows every entry as an extension, into
// the one that the user wrote.
func (c *Config) writtenKey(key string) string {
	best := declared{}
	for _, d := range c.declared() {
		if strings.HasPrefix(key+".", extensionsKey+"."+d.name+".") && len(d.name) > len(best.name) {
			best = d
		}
	}
	switch rest := strings.TrimPrefix(key, extensionsKey+"."+best.name); {
	case best.name == "":
		return key
	case best.key == aclKey && rest == ".files":
		return aclKey + ".policies"
	default:
		return best.key + rest
	}
}

func (c *Config) checkExtensions() []error {
	var found []error
	taken := map[string]string{}
	for _, d := range c.declared() {
		fail := func(key, format string, args ...any) {
			found = append(found, c.Blame(d.key+key, fmt.Errorf(format, args...)))
		}
		if other, clash := taken[d.name]; clash {
			fail("", "has the same name as %s; rename one of them", other)
		}
		taken[d.name] = d.key
		c.checkCode(d, fail)
		d.checkRuntimeKeys(fail)
		_, _ = c.files(d, fail), c.command(d, fail)
	}
	if c.ACL != nil && c.ACL.Policies == "" {
		found = append(found, c.Blame(aclKey+".policies", fmt.Errorf("is missing; name a folder of .rego files, or remove %s", aclKey)))
	}
	return found
}

// failer reports a mistake at a key below an entry's.
type failer func(key, format string, args ...any)

func (c *Config) checkCode(d declared, fail failer) {
	catalog := c.bundled.In(d.section)
	choices := strings.Join(slices.Sorted(maps.Keys(catalog)), ", ")
	other := map[string]string{extensionsKey: integrationsKey, integrationsKey: extensionsKey}[d.section]
	switch given := slices.DeleteFunc([]bool{d.Use != "", d.Wasm != "", len(d.Command) > 0}, func(set bool) bool { return !set }); {
	case len(given) == 0:
		fail(".use", "is missing; choose from: %s; or name your own code with wasm or command", choices)
	case len(given) > 1:
		fail("", "takes only one of use, wasm and command; remove the others")
	case d.Wasm != "":
		if _, err := os.Stat(string(d.Wasm)); err != nil {
			fail(".wasm", "%w; %s", err, whereFrom)
		}
	case d.Use == "" || catalog[d.Use] != nil:
	case c.bundled.In(other)[d.Use] != nil:
		fail(".use", "%q belongs under %s; move the entry there", d.Use, other)
	default:
		fail(".use", "%q is not bundled; choose from: %s", d.Use, choices)
	}
}

// checkRuntimeKeys refuses a key that would have no effect, lest it seem in force.
func (d declared) checkRuntimeKeys(fail failer) {
	if d.Use != "" && d.section == integrationsKey && !reflect.ValueOf(d.HTTP).IsZero() {
		fail(".http", "has no effect on a bundled integration, which makes its own connections; remove it, and put certificates under config.tls")
	}
	wasm, command := d.Wasm != "", len(d.Command) > 0
	for _, rule := range []struct {
		key, needs string
		set, fits  bool
	}{
		{"runtime", "use", d.Runtime != "", !wasm && !command},
		{"sha256", "wasm or command", d.SHA256 != "", wasm || command},
		{"memory", "wasm", d.Memory != 0, wasm},
		{"cpu_time", "wasm", d.CPUTime != 0, wasm},
		{"instances", "wasm", d.Instances != 0, wasm},
		{"env", "command, or use in the process runtime", len(d.Env) > 0, !wasm && d.Runtime != builtin},
	} {
		if rule.set && !rule.fits {
			fail("."+rule.key, "goes only with %s; remove it", rule.needs)
		}
	}
}

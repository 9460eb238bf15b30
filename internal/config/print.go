package config

import (
	"io"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/core"
)

const hidden = "(hidden)"

// Print writes the configuration as YAML, with the defaults filled in. Passwords
// are hidden, and so is every value in an extension's configuration, environment
// and arguments.
func (c *Config) Print(to io.Writer) error {
	shown := *c
	shown.Limits = overlayLimits(defaultLimits(), c.Limits)
	shown.Extensions, shown.Integrations = hideEach(c.Extensions), hideEach(c.Integrations)
	if c.ACL != nil {
		shown.ACL = new(*c.ACL)
		shown.ACL.Config = hide(c.ACL.Config)
	}
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	if err := encoder.Encode(shown); err != nil {
		return err
	}
	return encoder.Close()
}

func defaultLimits() Limits { return overlayLimits(Limits{}, core.DefaultLimits()) }

func hideEach(extensions map[string]Extension) map[string]Extension {
	shown := map[string]Extension{}
	for name, e := range extensions {
		e.Config = hide(e.Config)
		if len(e.Command) > 1 {
			e.Command = append([]string{e.Command[0]}, slices.Repeat([]string{hidden}, len(e.Command)-1)...)
		}
		shown[name] = e
	}
	return shown
}

func hide(secret Opaque) Opaque {
	shown := Opaque{}
	for key := range secret {
		shown[key] = hidden
	}
	return shown
}

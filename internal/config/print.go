package config

import (
	"io"
	"maps"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/core"
)

const hidden = "(hidden)"

// Print writes the configuration as YAML, with the defaults filled in. Passwords
// are hidden, and so is every value in an extension's configuration.
func (c *Config) Print(to io.Writer) error {
	shown := *c
	shown.Limits = overlayLimits(defaultLimits(), c.Limits)
	shown.Extensions = maps.Clone(c.Extensions)
	for name, extension := range shown.Extensions {
		extension.Config = hide(extension.Config)
		shown.Extensions[name] = extension
	}
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	if err := encoder.Encode(shown); err != nil {
		return err
	}
	return encoder.Close()
}

func defaultLimits() Limits { return overlayLimits(Limits{}, core.DefaultLimits()) }

func hide(secret Opaque) Opaque {
	shown := Opaque{}
	for key := range secret {
		shown[key] = hidden
	}
	return shown
}

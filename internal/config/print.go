package config

import (
	"io"
	"maps"
	"time"

	"go.yaml.in/yaml/v4"
)

const hidden = "(hidden)"

// defaultLimits are only shown: the broker applies its own, which core does not
// export. A test keeps the two equal.
var defaultLimits = Limits{
	PacketSize:      16 << 20,
	TopicLevels:     128,
	Subscriptions:   10_000,
	ConnectTimeout:  Duration(10 * time.Second),
	Connections:     1_000_000,
	ReceiveMaximum:  1024,
	Inflight:        1024,
	TopicAliases:    64,
	Applications:    1000,
	QueueMessages:   100_000,
	QueueBytes:      64 << 20,
	QueueBudget:     1 << 30,
	MailboxMessages: 100_000,
	MailboxBytes:    256 << 20,
	MailboxAge:      Duration(7 * day),
	StreamAge:       Duration(7 * day),
}

// Print writes the configuration as YAML, with the defaults filled in. Every
// value in an extension's configuration is hidden, since any may be a secret.
func (c *Config) Print(to io.Writer) error {
	shown := *c
	shown.Limits = overlayLimits(defaultLimits, c.Limits)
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

func hide(secret Opaque) Opaque {
	shown := Opaque{}
	for key := range secret {
		shown[key] = hidden
	}
	return shown
}

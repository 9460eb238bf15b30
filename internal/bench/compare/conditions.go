package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// describeConditions says what holds for every table.
func describeConditions(_ context.Context, s *session, out *section) error {
	machine, err := describeMachine(s.rig.dir)
	if err != nil {
		return err
	}
	brokers := slices.DeleteFunc(slices.Clone(s.contenders), func(c contender) bool { return c.broker == relayName })
	versions := namesOf(brokers, func(c contender) string { return c.broker + " " + c.version })
	out.Markdown = fmt.Sprintf("%s. MQTT %s over %s on loopback, %s-byte payloads; the broker pinned to one core and the load to another; "+
		"the median of %d × %v, interleaved, each on a fresh broker.",
		strings.Join(append([]string{machine}, versions...), "; "), s.variation.protocol, strings.ToUpper(s.transport), bench.Grouped(s.variation.size), s.rounds, s.duration)
	if slices.Contains(s.present(), mosquittoName) {
		out.Markdown += " Mosquitto has the better of `set_tcp_nodelay` on and off."
	}
	if len(s.variations) > 0 {
		out.Markdown += fmt.Sprintf(" Varied with `%s`, so the targets do not apply.", strings.Join(s.variations, " "))
	}
	return nil
}

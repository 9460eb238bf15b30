package mqtt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/weirmq/weir/sdk"
)

// rule maps the topics that match From. Each wildcard in To stands for what the
// same one in From matched.
type rule struct {
	From string `json:"from"`
	To   string `json:"to"`
	QoS  *uint8 `json:"qos"`
}

// UnmarshalJSON also takes a filter alone, for topics that keep their names.
func (r *rule) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &r.From) == nil {
		return nil
	}
	type keys rule
	if err := sdk.DecodeConfig(string(data), (*keys)(r)); err != nil {
		return errors.New(strings.TrimLeft(strings.TrimPrefix(err.Error(), "config"), ".: "))
	}
	return nil
}

func (r rule) shared() bool { return strings.HasPrefix(r.From, "$share/") }

// filter is From without any $share/group/.
func (r rule) filter() string {
	if !r.shared() {
		return r.From
	}
	_, filter, _ := strings.Cut(strings.TrimPrefix(r.From, "$share/"), "/")
	return filter
}

// target is a filter for the topics that the rule yields.
func (r rule) target() string { return cmp.Or(r.To, r.filter()) }

func (r rule) check() error {
	from, fromErr := wildcards(r.filter())
	to, toErr := wildcards(r.target())
	switch {
	case fromErr != nil:
		return fmt.Errorf("from: %w", fromErr)
	case toErr != nil:
		return fmt.Errorf("to: %w", toErr)
	case strings.ContainsAny(r.To, "{}") && !strings.ContainsAny(r.From, "{}"):
		return errors.New(`to: takes no placeholders; repeat the wildcards of from, as in {from: "a/+/#", to: "b/+/#"}`)
	case from != to:
		return fmt.Errorf(`%q and %q must have the same wildcards, as in {from: "a/+/#", to: "b/+/#"}`, r.From, r.To)
	case r.QoS != nil && *r.QoS > 2:
		return errors.New("qos: must be 0, 1 or 2")
	}
	return nil
}

// wildcards returns those of a filter, in order.
func wildcards(filter string) (found string, err error) {
	if filter == "" || len(filter) > math.MaxUint16 || strings.Contains(filter, "\x00") {
		return "", errors.New(`must be a topic filter, like "commands/#"`)
	}
	for level := range strings.SplitSeq(filter, "/") {
		wild := strings.ContainsAny(level, "+#")
		if strings.HasSuffix(found, "#") || wild && len(level) > 1 {
			return "", fmt.Errorf("in %q, + and # must each be a whole level, and # the last", filter)
		}
		if wild {
			found += level
		}
	}
	return found, nil
}

// remap applies the first rule that matches; without one the topic stays. Given a
// filter, it finds a rule that matches all of its topics.
func remap(rules []rule, topic string) (_ string, matched bool) {
	for _, r := range rules {
		if mapped, ok := r.apply(topic); ok {
			return mapped, true
		}
	}
	return topic, false
}

func (r rule) apply(topic string) (string, bool) {
	filter, levels := r.filter(), strings.Split(topic, "/")
	if strings.HasPrefix(topic, "$") && !strings.HasPrefix(filter, "$") {
		return "", false
	}
	var matches [][]string
	for want := range strings.SplitSeq(filter, "/") {
		switch {
		case want == "#":
			matches, levels = append(matches, levels), nil
		case len(levels) == 0 || levels[0] == "#" || want != "+" && want != levels[0]:
			return "", false
		case want == "+":
			matches, levels = append(matches, levels[:1]), levels[1:]
		default:
			levels = levels[1:]
		}
	}
	if len(levels) > 0 {
		return "", false
	}
	for level := range strings.SplitSeq(r.target(), "/") {
		if level == "+" || level == "#" {
			levels, matches = append(levels, matches[0]...), matches[1:]
		} else {
			levels = append(levels, level)
		}
	}
	return strings.Join(levels, "/"), true
}

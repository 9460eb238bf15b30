package grant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/sdk"
)

// mostValues bounds what lists can multiply one template into.
const mostValues = 1000

// Facts returns a placeholder's values for one client: none if the client has
// none, several for a list. Whether a name is known does not depend on the client.
type Facts func(name string) (values []string, known bool)

// ClientFacts returns the placeholders of every authenticator, and those of own,
// which may be nil.
func ClientFacts(client *sdk.Client, own Facts) Facts {
	return func(name string) ([]string, bool) {
		switch {
		case name == "client_id":
			return []string{client.GetId()}, true
		case name == "username":
			return []string{client.GetUsername()}, true
		case name == "listener":
			return []string{client.GetListener()}, true
		case own != nil:
			return own(name)
		}
		return nil, false
	}
}

func (f Facts) with(added, value string) Facts {
	return func(name string) ([]string, bool) {
		if name == added {
			return []string{value}, true
		}
		return f(name)
	}
}

func (f Facts) withExamples() Facts {
	return func(name string) ([]string, bool) {
		_, known := f(name)
		return []string{"x"}, known
	}
}

// Expand fills a template such as "sites/{claims.site}", once for each
// combination of values. An empty value counts as none. "{{" is a brace.
func (f Facts) Expand(template string) ([]string, error) { return f.expand(template, false) }

func (f Facts) expand(template string, inTopic bool) ([]string, error) {
	if template == "" {
		return nil, nil
	}
	var parts [][]string
	ways := 1
	for rest := template; rest != ""; {
		values, after, err := f.nextPart(rest, inTopic)
		if ways *= len(values); ways > mostValues {
			err = fmt.Errorf("lists fill it in more than %d ways", mostValues)
		}
		if err != nil {
			return nil, fmt.Errorf("%.200q: %w", template, err)
		}
		parts, rest = append(parts, values), after
	}
	texts := make([]string, ways)
	for way := range texts {
		var text strings.Builder
		repeats := ways // how many ways in a row share a part's value
		for _, values := range parts {
			repeats /= len(values)
			text.WriteString(values[way/repeats%len(values)])
		}
		texts[way] = text.String()
	}
	return texts, nil
}

// nextPart takes literal text or one placeholder off the front of a template.
func (f Facts) nextPart(template string, inTopic bool) (values []string, rest string, err error) {
	switch brace := strings.IndexByte(template, '{'); {
	case brace < 0:
		return []string{template}, "", nil
	case brace > 0:
		return []string{template[:brace]}, template[brace:], nil
	case strings.HasPrefix(template, "{{"):
		return []string{"{"}, template[2:], nil
	}
	name, rest, closed := strings.Cut(template[1:], "}")
	values, known := f(name)
	if !closed || !known {
		return nil, "", fmt.Errorf("%.200q is not a placeholder here; use one like {client_id} or {username}, or {{ for a brace", strings.TrimSuffix(template, rest))
	}
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	if inTopic && slices.ContainsFunc(values, func(value string) bool { return !sdk.ValidLevel(value) }) {
		return nil, "", fmt.Errorf("the client's %.200s is not one topic level: it has +, # or /, or starts with $", name)
	}
	return values, rest, nil
}

func (f Facts) join(template string) (string, error) {
	values, err := f.Expand(template)
	return strings.Join(values, ","), err
}

func (f Facts) attributes(templates map[string]string) (filled map[string]string, err error) {
	if len(templates) > 0 {
		filled = make(map[string]string, len(templates))
	}
	for name, template := range templates {
		if filled[name], err = f.join(template); err != nil {
			return nil, fmt.Errorf("attributes.%.200s: %w", name, err)
		}
		if filled[name] == "" {
			delete(filled, name)
		}
	}
	return filled, nil
}

// rules leaves out an allow rule that the client has no value for. To leave out
// a deny rule would widen the grant, so that is an error.
func (f Facts) rules(rules *Rules) (*sdk.TopicRules, error) {
	if rules == nil {
		return nil, nil
	}
	filled := &sdk.TopicRules{}
	for i, template := range slices.Concat(rules.Allow, rules.Deny) {
		filters, err := f.expand(template, true)
		switch {
		case err != nil:
			return nil, err
		case template == "" || slices.ContainsFunc(filters, invalidFilter):
			return nil, fmt.Errorf("%.200q is not a topic filter; + and # must each be a whole level, # the last, and $share/ is not allowed", template)
		case i < len(rules.Allow):
			filled.Allow = append(filled.Allow, filters...)
		case len(filters) == 0:
			return nil, fmt.Errorf("the client has nothing to fill the deny rule %.200q with", template)
		default:
			filled.Deny = append(filled.Deny, filters...)
		}
	}
	return filled, nil
}

func invalidFilter(filter string) bool {
	for level := range strings.SplitSeq(filter, "/") {
		if len(level) > 1 && strings.ContainsAny(level, "+#") {
			return true
		}
	}
	return len(filter) > 65535 || strings.Contains(filter, "#/") || strings.Contains(filter, "\x00") || strings.HasPrefix(filter, "$share/")
}

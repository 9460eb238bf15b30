package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/policies"
)

// mostMistakes bounds what is said about a file that is no ACL file at all.
const mostMistakes = 10

// acl is a Mosquitto ACL file, as the ready policy reads it from data.mosquitto.
type acl struct {
	Anonymous access             `json:"anonymous"`
	Users     map[string]*access `json:"users"`
	Patterns  access             `json:"patterns"`

	// section takes the topic lines that follow.
	section *access
}

type access struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// ImportMosquitto converts an ACL file into a policy and its data. The warnings
// say where it will not do what the file's author may expect.
func ImportMosquitto(file string) (files Files, warnings []string, err error) {
	text, err := readText(file)
	if err != nil {
		return nil, nil, err
	}
	a := &acl{Users: map[string]*access{}}
	a.section = &a.Anonymous
	var mistakes []error
	for i, line := range strings.Split(text, "\n") {
		if err := a.add(strings.Trim(line, blanks)); err != nil && len(mistakes) < mostMistakes {
			mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", file, i+1, err))
		}
	}
	if len(mistakes) > 0 {
		return nil, nil, errors.Join(mistakes...)
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(map[string]*acl{"mosquitto": a}); err != nil {
		return nil, nil, err
	}
	rules, err := policies.Files.ReadFile("mosquitto/mosquitto.rego")
	return Files{"mosquitto.rego": rules, "mosquitto.json": data.Bytes()}, a.warnings(), err
}

// blanks are what Mosquitto trims. Any other space is part of a name.
const blanks = " \t\v\f"

// firstWord parts a line at a space, and only there, as Mosquitto does.
func firstWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(line, " ")
	return word, strings.Trim(rest, blanks)
}

func (a *acl) add(line string) error {
	switch keyword, rest := firstWord(line); {
	case line == "" || line[0] == '#':
		return nil
	case keyword != "user" && keyword != "topic" && keyword != "pattern":
		// The line is not quoted: it may be from a password file, given by mistake.
		return errors.New("a line must start with user, topic or pattern, and a space")
	case rest == "":
		return fmt.Errorf("nothing follows %q", keyword)
	case keyword == "topic":
		return a.section.add(rest)
	case keyword == "pattern":
		return a.Patterns.add(rest)
	default:
		if a.Users[rest] == nil {
			a.Users[rest] = &access{}
		}
		a.section = a.Users[rest]
		return nil
	}
}

func (a *access) add(rule string) error {
	kind, filter := firstWord(rule)
	if filter == "" {
		kind, filter = "readwrite", kind
	}
	lists := map[string][]*[]string{"read": {&a.Read}, "write": {&a.Write}, "readwrite": {&a.Read, &a.Write}, "deny": {&a.Deny}}[kind]
	if lists == nil {
		return fmt.Errorf("%q is not read, write, readwrite or deny; one of them must come before a topic with a space in it", kind)
	}
	if before, _, found := strings.Cut(filter, "\t"); found && slices.Contains([]string{"read", "write", "readwrite", "deny"}, before) {
		return fmt.Errorf("a tab follows %q, which makes it part of the topic for Mosquitto; put a space there", before)
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			return fmt.Errorf("%q is not a topic filter: + and # each take a whole level, # only the last, and a comment takes a line of its own", filter)
		}
	}
	for _, list := range lists {
		*list = append(*list, filter)
	}
	return nil
}

func (a *acl) warnings() (warnings []string) {
	own := a.Anonymous
	for _, user := range a.Users {
		own = access{append(own.Read, user.Read...), append(own.Write, user.Write...), append(own.Deny, user.Deny...)}
	}
	if len(own.Read)+len(own.Write)+len(a.Patterns.Read)+len(a.Patterns.Write) == 0 {
		warnings = append(warnings, "the file grants nothing, so no client can publish or receive")
	}
	if slices.ContainsFunc(slices.Concat(own.Read, own.Write, own.Deny), func(f string) bool { return strings.Contains(f, "%c") || strings.Contains(f, "%u") }) {
		warnings = append(warnings, "a topic line has %c or %u, which only a pattern line fills in; as in Mosquitto, it is plain text")
	}
	if len(a.Patterns.Deny) > 0 && len(a.Patterns.Read) > 0 && len(own.Read) > 0 {
		warnings = append(warnings, "where a topic line lets a client read only a part of what a deny pattern forbids, Mosquitto delivers that part; Weir may deliver it only to a subscription that lies within the topic line")
	}
	return warnings
}

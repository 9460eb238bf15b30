package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	envPrefix = "WEIR_"
	envLevel  = "__"
	// testPrefix starts the variables that point Weir's own tests at their servers.
	testPrefix = "WEIR_TEST_"
	// FileVariable names the configuration file if no flag does.
	FileVariable = "WEIR_CONFIG"
)

// Kubernetes gives every pod variables for each Service in its namespace, so a
// Service called weir or weir-something lands in our prefix.
var (
	serviceVariable = regexp.MustCompile(`_SERVICE_(HOST|PORT(_\w+)?)$|_PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?$`)
	serviceURL      = regexp.MustCompile(`^(tcp|udp|sctp)://`)
	notInVariable   = regexp.MustCompile(`[^A-Z0-9]`)
)

// readEnvironment merges the WEIR_ variables. Sorted, a section comes before
// the keys inside it.
func (l *loader) readEnvironment() {
	for _, name := range slices.Sorted(maps.Keys(l.environment)) {
		key, ours := strings.CutPrefix(name, envPrefix)
		value := l.environment[name]
		if !ours || value == "" || name == FileVariable || strings.HasPrefix(name, testPrefix) {
			continue
		}
		path, s, err := l.resolve(strings.Split(key, envLevel))
		port := strings.HasSuffix(name, "_PORT")
		switch {
		case err == nil:
			l.set(name, path, s, value)
		case l.referenced[name], serviceVariable.MatchString(name), port && serviceURL.MatchString(value):
		case port && !strings.Contains(key, envLevel):
			l.warnings = append(l.warnings, name+" is not a setting and is ignored; a port is part of an address, as in WEIR_LISTENERS__MQTT__ADDRESS")
		default:
			l.problems = append(l.problems, &problem{origin{source: name}, path.String(), err})
		}
	}
}

// resolve finds the key that a variable's levels stand for.
func (l *loader) resolve(levels []string) (keyPath, shape, error) {
	var path keyPath
	s := root
	for i, level := range levels {
		key := strings.ToLower(level)
		switch {
		case key == "":
			return path, s, errors.New("has an empty level; put exactly two underscores between levels")
		case s.Kind() == reflect.Interface:
			s.Type = opaqueType
		case !s.nests():
			return path, s, fmt.Errorf("has no keys below it; set %s", variable(levels[:i]))
		}
		if s.Kind() == reflect.Map {
			names := slices.DeleteFunc(l.merged.MapKeys(strings.Join(path, delimiter)), func(name string) bool {
				return inVariable(name) != inVariable(level)
			})
			if len(names) > 1 {
				return path, s, fmt.Errorf("could mean any of %q; rename one of them", names)
			} else if len(names) == 1 {
				key = names[0]
			}
		}
		child, known := s.at(key)
		if path = path.child(key); !known {
			return path, s, unknownVariable(s, levels[:i], levels[i:])
		}
		s = child
	}
	return path, s, nil
}

// unknownVariable explains the levels that follow the section s.
func unknownVariable(s shape, section, rest []string) error {
	// Whole keys are compared, so that WEIR_LOG_LEVEL finds WEIR_LOG__LEVEL.
	var keys []string
	for _, below := range s.all() {
		if tail := below.pattern[len(s.pattern):]; !below.nests() && !slices.Contains(tail, "[]") {
			keys = append(keys, strings.ReplaceAll(strings.Join(tail, envLevel), "*", "name"))
		}
	}
	best := strings.Split(nearest(strings.Join(rest, envLevel), keys), envLevel)
	return fmt.Errorf("unknown key; the nearest known one is %s", variable(slices.Concat(section, best)))
}

func inVariable(name string) string {
	return notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
}

func variable(levels []string) string {
	return envPrefix + strings.ToUpper(strings.Join(levels, envLevel))
}

// set merges one value from a variable or flag. A list is separated by commas;
// a list or a section may also be written as YAML or JSON.
func (l *loader) set(source string, path keyPath, s shape, text string) {
	r := &reader{loader: l, source: source}
	node := textNode(text)
	if isList := s.Kind() == reflect.Slice; s.nests() || isList && strings.HasPrefix(text, "[") {
		parsed, err := parseDocument(source, text)
		if err != nil {
			l.problems = append(l.problems, err)
			return
		} else if parsed != nil {
			node = parsed
		}
	} else if isList {
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for item := range strings.SplitSeq(text, ",") {
			node.Content = append(node.Content, textNode(item))
		}
	}
	value := r.read(node, s, path)
	if value == nil {
		return
	}
	// The sections around it may become this source's, but what they hold already does not.
	for _, levels := range l.merged.KeyMap() {
		if key := keyPath(levels).String(); len(levels) > 1 && !strings.HasPrefix(key, path.String()+".") {
			l.origins[key] = l.origins.of(key)
		}
	}
	l.origins[path.String()] = r.at(node)
	if path.String() == listenersKey {
		l.merged.Delete(listenersKey)
	}
	for i := len(path) - 1; i >= 0; i-- {
		value = map[string]any{path[i]: value}
		if _, known := l.origins[path[:i].String()]; !known && i > 0 {
			l.origins[path[:i].String()] = r.at(node)
		}
	}
	l.merge(value)
}

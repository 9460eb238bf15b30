package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	anyReference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	reference    = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^${}]*)?\}$`)
)

// expand replaces ${VAR} and ${VAR:-fallback} in one value of a file, and $${
// with ${. Any other $ is text, as in $SYS. It runs after parsing and only once,
// so nothing in a variable can become syntax.
func (r *reader) expand(text string) (string, error) {
	if !r.inFile {
		return text, nil
	}
	var unset []string
	var malformed bool
	text = anyReference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(found)
		if parts == nil {
			malformed = true
			return ""
		}
		name := parts[1]
		r.referenced[name] = true
		value, set := r.environment[name]
		if fallback, ok := strings.CutPrefix(parts[2], ":-"); ok && value == "" {
			return fallback
		}
		if !set {
			unset = append(unset, name)
		}
		return value
	})
	if malformed {
		return "", errors.New("has a ${ that starts no variable; write ${NAME} or ${NAME:-fallback}, or $${ for the text ${")
	}
	if len(unset) > 0 {
		return "", fmt.Errorf("uses %s, which the environment does not set; set it, or write ${%s:-fallback}", strings.Join(unset, " and "), unset[0])
	}
	return text, nil
}

package opa

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/util"
	"go.yaml.in/yaml/v4"
)

// addData puts a file where stock OPA does: at the path of its folder, whatever
// its own name is.
func addData(data map[string]any, name string, content []byte) error {
	text, err := decode(name, content)
	if err != nil {
		return err
	}
	document, err := parseData(name, text)
	if err != nil || document == nil {
		return err
	}
	folders := strings.Split(name, "/")
	for _, key := range slices.Backward(folders[:len(folders)-1]) {
		document = map[string]any{key: document}
	}
	object, ok := document.(map[string]any)
	if !ok {
		return fmt.Errorf("%s: a data file at the top of the folder must hold keys; put its content under a key, or the file in a folder", name)
	}
	if clash := merge(data, object); clash != "" {
		return fmt.Errorf("%s: another file also sets data%s; set it in one of them", name, clash)
	}
	return nil
}

// parseData returns nil for a file with nothing in it.
func parseData(name, text string) (document any, err error) {
	if !strings.EqualFold(path.Ext(name), ".json") {
		if err := util.Unmarshal([]byte(text), &document); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return document, checkOneDocument(name, text)
	}
	if !json.Valid([]byte(text)) {
		text = withoutComments(text)
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// Unlike a Decoder, Unmarshal tells where any mistake is, and minds what follows the value.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		line := 1 + strings.Count(text[:syntax.Offset-1], "\n")
		return nil, fmt.Errorf("%s:%d: not JSON: %w", name, line, syntax)
	}
	return document, decodeJSON(text, &document)
}

// checkOneDocument refuses what OPA would drop without a word.
func checkOneDocument(name, text string) error {
	if !strings.Contains(text, "---") {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil
		}
		if !first && len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null" {
			return fmt.Errorf("%s:%d: a data file holds one YAML document; remove the --- before this one, or give it a file of its own", name, document.Content[0].Line)
		}
	}
}

// withoutComments keeps every other part of a JSON text on its line.
func withoutComments(text string) string {
	stringOrComment := regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|(?://|#).*|/\*(?s:.*?)\*/`)
	return stringOrComment.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return " " + strings.Repeat("\n", strings.Count(found, "\n"))
	})
}

// decodeJSON keeps numbers exact and refuses unknown keys.
func decodeJSON(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// merge returns the path of a value that both set, or "".
func merge(into, from map[string]any) (clash string) {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		present, taken := into[key]
		if !taken {
			into[key] = from[key]
			continue
		}
		a, _ := present.(map[string]any)
		b, _ := from[key].(map[string]any)
		if a == nil || b == nil {
			return "." + key
		}
		if clash := merge(a, b); clash != "" {
			return "." + key + clash
		}
	}
	return ""
}

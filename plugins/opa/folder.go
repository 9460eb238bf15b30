package opa

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/weirmq/weir/sdk"
)

// folderName starts the name of every file from the broker's acl section.
const folderName = "policies/"

// folder is what the policy folder holds, by path within it.
type folder struct {
	policies  map[string]string
	tests     map[string][]byte
	dataFiles []string
	data      ast.Object
}

func readFolder(files map[string][]byte) (*folder, error) {
	f := &folder{policies: map[string]string{}, tests: map[string][]byte{}, dataFiles: []string{}}
	data := map[string]any{}
	var problems []error
	for _, given := range slices.Sorted(maps.Keys(files)) {
		name := strings.TrimPrefix(given, folderName)
		var err error
		switch kind := strings.ToLower(path.Ext(name)); {
		case strings.HasSuffix(strings.ToLower(name), "_test.rego"):
			f.tests[name] = files[given]
		case kind == ".rego":
			f.policies[name], err = decode(name, files[given])
		case kind == ".json", kind == ".yaml", kind == ".yml":
			f.dataFiles = append(f.dataFiles, name)
			err = addData(data, name, files[given])
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	value, err := ast.InterfaceToValue(data)
	f.data, _ = value.(ast.Object)
	return f, err
}

// source returns the text of a policy or a test that has compiled.
func (f *folder) source(name string) string {
	test, _ := sdk.DecodeText(f.tests[name])
	return f.policies[name] + test
}

func decode(name string, content []byte) (string, error) {
	text, err := sdk.DecodeText(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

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
		return document, nil
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// Unlike a Decoder, Unmarshal tells where any mistake is, and minds what follows the value.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		line := 1 + strings.Count(text[:syntax.Offset-1], "\n")
		return nil, fmt.Errorf("%s:%d: not JSON: %w; a .yaml file may have comments and trailing commas", name, line, syntax)
	}
	return document, decodeJSON(text, &document)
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

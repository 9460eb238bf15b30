package opa

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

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

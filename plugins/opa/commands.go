package opa

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/weirmq/weir/sdk"
)

var commands = []*sdk.CommandInfo{
	{Name: "explain", Summary: "Say whether a client may publish or subscribe, and why", ReadOnly: true, InputSchema: questionSchema},
	{Name: "policies", Summary: "List the loaded policies and data files", ReadOnly: true},
	{Name: "test", Summary: "Run the tests in the policy folder", ReadOnly: true, InputSchema: selectionSchema},
}

func (e *extension) Command(ctx context.Context, request *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	var output any
	var problem error
	switch request.Name {
	case "explain":
		output, problem = e.explain(ctx, request.Input)
	case "policies":
		output = e.list()
	case "test":
		output, problem = e.test(ctx, request.Input)
	default:
		problem = fmt.Errorf("there is no command %q", request.Name)
	}
	if problem != nil {
		return &sdk.CommandResponse{Problem: problem.Error()}, nil
	}
	text, err := json.Marshal(output)
	return &sdk.CommandResponse{Output: string(text)}, err
}

type listing struct {
	Policies  []listedPolicy `json:"policies"`
	DataFiles []string       `json:"data_files"`
}

type listedPolicy struct {
	File   string `json:"file"`
	Source string `json:"source"`
}

func (e *extension) list() listing {
	list := listing{Policies: []listedPolicy{}, DataFiles: e.folder.dataFiles}
	for _, name := range slices.Sorted(maps.Keys(e.folder.policies)) {
		list.Policies = append(list.Policies, listedPolicy{name, e.folder.policies[name]})
	}
	return list
}

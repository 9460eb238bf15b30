package opa

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/weirmq/weir/policies"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// header takes lines 1 and 2 of a policy.
const header = "package weir.authz\nimport data.weir.topics\n"

type files = map[string]string

type rig struct {
	*extension
	t        testing.TB
	host     *sdktest.Host
	declared *sdk.InitResponse
}

func tryLoad(t testing.TB, config string, folder files) (r *rig, err error) {
	given := files{}
	for name, content := range folder {
		given["policies/"+name] = content
	}
	r = &rig{extension: New().(*extension), t: t, host: &sdktest.Host{}}
	r.declared, err = r.host.Init(t.Context(), r.extension, config, given)
	return r, err
}

func load(t testing.TB, folder files) *rig {
	t.Helper()
	r, err := tryLoad(t, "{}", folder)
	check(t, err)
	return r
}

func loadRules(t testing.TB, rules string) *rig {
	t.Helper()
	return load(t, files{"p.rego": header + rules})
}

func ready(t testing.TB, name string) files {
	folder := files{}
	check(t, fs.WalkDir(policies.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := policies.Files.ReadFile(path)
			folder[strings.TrimPrefix(path, name+"/")] = string(content)
		}
		return err
	}))
	return folder
}

func request(action sdk.Action, topic string) *sdk.AuthorizeRequest {
	return &sdk.AuthorizeRequest{Action: action, Topic: topic, Client: &sdk.Client{Id: "d1", Grant: &sdk.Grant{}}}
}

func (r *rig) ask(request *sdk.AuthorizeRequest) *sdk.AuthorizeResponse {
	r.t.Helper()
	response, err := r.Authorize(r.t.Context(), request)
	check(r.t, err)
	return response
}

func (r *rig) publish(topic string) *sdk.AuthorizeResponse {
	r.t.Helper()
	return r.ask(request(sdk.Action_PUBLISH, topic))
}

func (r *rig) command(name, input string, output any) (problem string) {
	r.t.Helper()
	response, err := r.Command(r.t.Context(), &sdk.CommandRequest{Name: name, Input: input})
	check(r.t, err)
	if response.Problem == "" {
		check(r.t, json.Unmarshal([]byte(response.Output), output))
	}
	return response.Problem
}

// expect requires an allowance if reason is empty, and else a denial that gives it.
func expect(t testing.TB, got *sdk.AuthorizeResponse, reason string) {
	t.Helper()
	if (got.Decision == sdk.Decision_ALLOW) != (reason == "") || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %v %q, want the reason %q", got.Decision, got.Reason, reason)
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

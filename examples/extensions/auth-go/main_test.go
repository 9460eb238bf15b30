package main

import (
	"testing"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestThePasswordDecides(t *testing.T) {
	extension, host := &passwords{}, &sdktest.Host{}
	if _, err := host.Init(t.Context(), extension, `{"users": {"pump": "secret"}}`, nil); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		user, password string
		want           sdk.Decision
	}{
		{"pump", "secret", sdk.Decision_ALLOW},
		{"pump", "guess", sdk.Decision_DENY},
		{"valve", "secret", sdk.Decision_NEXT},
	} {
		request := &sdk.AuthenticateRequest{Client: &sdk.Client{Id: c.user, Username: c.user}, Password: []byte(c.password)}
		response, err := extension.Authenticate(t.Context(), request)
		if err != nil || response.Decision != c.want {
			t.Errorf("%s with %s: got %v and %v, want %v", c.user, c.password, response.GetDecision(), err, c.want)
		}
	}
}

package api

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/compat"
)

// sampler takes each setting for a sample of its encoding.
type sampler struct {
	control.Broker
	t *testing.T
}

func (s sampler) WriteSetting(_ context.Context, key string, value []byte) error {
	compat.Encoding(s.t, "setting "+key, value)
	return nil
}

func TestPromisedEncodings(t *testing.T) {
	a, at := &api{Config: Config{Broker: sampler{t: t}}}, time.Unix(1, 0).UTC()
	err := errors.Join(
		a.tokens().put(t.Context(), "key", storedToken{token{Name: "name", Role: roleAdmin, Created: at}, hashOf("secret")}),
		a.logins().put(t.Context(), "key", standIn{Token: "name", Expires: at, Proof: []byte("proof")}),
		a.changes().put(t.Context(), "key", change{Time: at, Token: "name", Role: roleAdmin, Address: "address", Operation: "operation", Path: "path", Detail: "detail", Status: 200}),
	)
	if err != nil {
		t.Fatal(err)
	}
}

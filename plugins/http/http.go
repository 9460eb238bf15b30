// Package http is the authenticator that asks a web service about each client.
// docs/authentication.md describes its configuration, request and reply.
package http

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/web"
	"github.com/weirmq/weir/sdk"
)

type config struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Timeout time.Duration     `json:"timeout"`
	Cache   time.Duration     `json:"cache"`
	Grant   grant.Terms       `json:"grant"`
}

type authenticator struct {
	config  config
	host    sdk.Host
	headers []*sdk.Pair
}

// New returns the extension.
func New() sdk.Extension { return &authenticator{} }

func (a *authenticator) Init(_ context.Context, host sdk.Host, request *sdk.InitRequest) (declared *sdk.InitResponse, err error) {
	if err := sdk.DecodeConfig(request.Config, &a.config); err != nil {
		return nil, err
	}
	if err := web.CheckURL(a.config.URL); err != nil {
		return nil, fmt.Errorf("config.url: %w", err)
	}
	if err := a.config.Grant.Check(nil); err != nil {
		return nil, fmt.Errorf("config.grant.%w", err)
	}
	if a.headers, err = listHeaders(a.config.Headers); err != nil {
		return nil, fmt.Errorf("config.headers: %w", err)
	}
	a.host = host
	return &sdk.InitResponse{
		Hooks:    []sdk.Hook{sdk.Hook_AUTHENTICATE, sdk.Hook_COMMAND},
		Commands: []*sdk.CommandInfo{{Name: "check", Summary: "Ask the service about a client that does not exist", ReadOnly: true}},
	}, nil
}

func listHeaders(configured map[string]string) (headers []*sdk.Pair, err error) {
	all := map[string]string{"content-type": "application/json", "accept": "application/json"}
	for name, value := range configured {
		if name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") != "" {
			return nil, errors.New("a name has a character that HTTP forbids; write each as NAME: VALUE")
		}
		if value = strings.TrimSpace(value); strings.ContainsAny(value, "\r\n\x00") {
			return nil, fmt.Errorf("the value of %s has a line break", name)
		}
		all[strings.ToLower(name)] = value
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		headers = append(headers, &sdk.Pair{Name: name, Value: all[name]})
	}
	return headers, nil
}

func (a *authenticator) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	if r.AuthMethod != "" {
		return answer.OtherMethod(), nil
	}
	if a.config.Cache == 0 {
		return a.ask(ctx, r), nil
	}
	// The key has all that the service is told but the port, which is new each time.
	question := describe(r)
	question.Port = 0
	key := fmt.Sprintf("%x", sha256.Sum256(question.encode()))
	if granted := a.recall(ctx, key); granted != nil {
		return answer.Allow(granted, nil), nil
	}
	response := a.ask(ctx, r)
	if response.Decision == sdk.Decision_ALLOW {
		a.remember(ctx, key, response.Grant)
	}
	return response, nil
}

func (a *authenticator) ask(ctx context.Context, r *sdk.AuthenticateRequest) *sdk.AuthenticateResponse {
	reply, err := a.host.HTTP(ctx, &sdk.HttpRequest{
		Method: "POST", Url: a.config.URL, Headers: a.headers, Body: describe(r).encode(), NoRedirects: true,
		TimeoutMs: uint32(min((a.config.Timeout + time.Millisecond - 1).Milliseconds(), math.MaxUint32)),
	})
	if err != nil {
		return answer.Unavailable(err)
	}
	status := fmt.Sprintf("the service answers with status %d", reply.Status)
	switch {
	case reply.Status/100 == 2:
		return a.interpret(r, reply.Body)
	case reply.Status == 401:
		return answer.Deny(status)
	case reply.Status == 403:
		return answer.Refuse(sdk.Refusal_NOT_AUTHORIZED, status)
	case reply.Status == 404:
		return answer.Next(status)
	case reply.Status/100 == 3:
		status += "; a redirect is not followed, so set url to where it leads"
	}
	return answer.Unavailable(errors.New(status))
}

// recall returns nil if the service has to be asked, for whatever reason.
func (a *authenticator) recall(ctx context.Context, key string) *sdk.Grant {
	found, err := a.host.Get(ctx, &sdk.GetRequest{Space: sdk.Space_CACHE, Key: key})
	granted := &sdk.Grant{}
	if err != nil || found.Entry == nil || granted.UnmarshalVT(found.Entry.Value) != nil {
		return nil
	}
	return granted
}

func (a *authenticator) remember(ctx context.Context, key string, granted *sdk.Grant) {
	life := a.config.Cache
	if granted.ExpiresUnixMs != 0 {
		life = min(life, time.Until(time.UnixMilli(granted.ExpiresUnixMs)))
	}
	if value, err := granted.MarshalVT(); err == nil && life >= time.Millisecond {
		// A failure only costs another request.
		_, _ = a.host.Put(ctx, &sdk.PutRequest{Space: sdk.Space_CACHE, Entry: &sdk.Entry{Key: key, Value: value}, TtlMs: uint64(life.Milliseconds())})
	}
}

// Command answers check, the only one.
func (a *authenticator) Command(ctx context.Context, _ *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	probe := &sdk.Client{Id: "weir-check", Username: "weir-check", Ip: "127.0.0.1", ProtocolVersion: 5}
	response := a.ask(ctx, &sdk.AuthenticateRequest{Client: probe, Password: []byte(rand.Text()), CleanStart: true})
	switch response.Decision {
	case sdk.Decision_UNAVAILABLE:
		return answer.Command(nil, errors.New(response.Reason))
	case sdk.Decision_ALLOW:
		return answer.Command(nil, errors.New("the service allows a made-up client with a random password; it must answer 401, 403 or 404"))
	}
	return answer.Command(map[string]string{"result": strings.ToLower(response.Decision.String()), "reason": response.Reason}, nil)
}

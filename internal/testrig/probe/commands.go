package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Each command takes a JSON string.
var commands = []*sdk.CommandInfo{
	{Name: "services", Summary: "Use every host service but HTTP"},
	{Name: "fetch", Summary: "Post to a URL", ReadOnly: true},
	{Name: "deadline", Summary: "Say how many milliseconds the call has left", ReadOnly: true},
	{Name: "surroundings", Summary: "Show the process ID, working folder and environment", ReadOnly: true},
}

// Surroundings is the output of the command of that name.
type Surroundings struct {
	PID int
	Dir string
	Env []string
}

// Command turns a host service's error into its problem.
func (p *Probe) Command(ctx context.Context, r *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	var input string
	var output any
	err := json.Unmarshal([]byte(r.Input), &input)
	switch {
	case err != nil:
	case r.Name == "services":
		output, err = p.useServices(ctx, input)
	case r.Name == "fetch":
		output, err = p.fetch(ctx, input)
	case r.Name == "deadline":
		deadline, _ := ctx.Deadline()
		output = time.Until(deadline).Milliseconds()
	case r.Name == "surroundings":
		dir, _ := os.Getwd()
		output = Surroundings{os.Getpid(), dir, os.Environ()}
	}
	if err != nil {
		return &sdk.CommandResponse{Problem: err.Error()}, nil
	}
	encoded, err := json.Marshal(output)
	return &sdk.CommandResponse{Output: string(encoded)}, err
}

func (p *Probe) fetch(ctx context.Context, url string) (any, error) {
	reply, err := p.host.HTTP(ctx, &sdk.HttpRequest{Method: "POST", Url: url, Headers: []*sdk.Pair{{Name: "X-Probe", Value: "yes"}}, Body: []byte("ping")})
	return map[string]any{"status": reply.GetStatus(), "body": string(reply.GetBody())}, err
}

// useServices leaves word under the key "kept", and returns what it read back.
func (p *Probe) useServices(ctx context.Context, word string) (any, error) {
	h, value := p.host, []byte(word)
	h.Logger().WithGroup("probe").Warn("using services", "word", word)
	err := errors.Join(
		failure(h.Metric(ctx, &sdk.MetricRequest{Kind: sdk.MetricRequest_COUNTER, Name: "uses", Value: 1.5, Labels: map[string]string{"word": word}})),
		failure(h.Put(ctx, &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "kept", Value: value}})),
		failure(h.Put(ctx, &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "killed", Value: value}})),
		failure(h.Put(ctx, &sdk.PutRequest{Space: sdk.Space_CACHE, Entry: &sdk.Entry{Key: "key", Value: value}, TtlMs: 3_600_000})),
		failure(h.Delete(ctx, &sdk.DeleteRequest{Space: sdk.Space_REPLICATED, Key: "killed"})),
		failure(h.Recheck(ctx, &sdk.RecheckRequest{Identities: []string{word}})),
		failure(h.Publish(ctx, &sdk.PublishRequest{Messages: []*sdk.Message{{Topic: "probe/word", Payload: value, Qos: 1}}})),
	)
	cached, getErr := h.Get(ctx, &sdk.GetRequest{Space: sdk.Space_CACHE, Key: "key"})
	page, listErr := h.List(ctx, &sdk.ListRequest{Prefix: "k"})
	read := []string{string(cached.GetEntry().GetValue())}
	for _, entry := range page.GetEntries() {
		read = append(read, fmt.Sprintf("%s=%s", entry.Key, entry.Value))
	}
	return read, errors.Join(err, getErr, listErr)
}

func failure[R any](_ R, err error) error { return err }

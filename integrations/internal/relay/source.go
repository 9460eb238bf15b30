package relay

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
	// BatchBytes is the size at which a source stops adding to a batch.
	BatchBytes = 1 << 20
)

// Source is the broker's end of a source.
type Source struct {
	Host sdk.Host

	problem atomic.Pointer[string]
}

// Run makes one attempt after another until ctx ends. An attempt reports nil
// once it is receiving, and returns why it no longer is.
func (s *Source) Run(ctx context.Context, attempt func(context.Context) error) (*sdk.RunResponse, error) {
	defer s.Report(nil)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := attempt(ctx)
		if ctx.Err() != nil {
			return &sdk.RunResponse{}, nil
		}
		s.Report(err)
		if time.Since(began) > longestPause {
			pause = shortestPause
		}
		if Sleep(ctx, pause) != nil {
			return &sdk.RunResponse{}, nil
		}
	}
}

// Report sets the problem that Tick tells of, or with nil clears it.
func (s *Source) Report(err error) {
	problem := ""
	if err != nil {
		problem = "not receiving: " + describe(err)
	}
	s.problem.Store(&problem)
}

// Tick answers with why the source is not receiving.
func (s *Source) Tick() (*sdk.TickResponse, error) {
	health := &sdk.TickResponse{}
	if problem := s.problem.Load(); problem != nil {
		health.Problem = *problem
	}
	return health, nil
}

// Arrival is something from outside, as a message or as why it cannot be one.
type Arrival struct {
	Message *sdk.Message
	Err     error
	// From says where it came from, for the log.
	From fmt.Stringer
}

// Publish returns once each arrival is stored, or counted and logged as one that
// never can be. Only then may they be acknowledged.
func (s *Source) Publish(ctx context.Context, arrivals []Arrival) error {
	request := &sdk.PublishRequest{SkipInvalid: true}
	var from []fmt.Stringer
	for _, a := range arrivals {
		if a.Err == nil {
			request.Messages, from = append(request.Messages, a.Message), append(from, a.From)
		}
	}
	var response *sdk.PublishResponse
	if len(from) > 0 {
		var err error
		if response, err = s.Host.Publish(ctx, request); err != nil {
			return fmt.Errorf("publishing: %w", err)
		}
	}
	for _, a := range arrivals {
		if a.Err != nil {
			s.skip(a.From, a.Err.Error())
		}
	}
	for _, skipped := range response.GetSkipped() {
		s.skip(from[skipped.Index], skipped.Reason)
	}
	stored := len(from) - len(response.GetSkipped())
	Count(ctx, s.Host, "received_total", stored)
	Count(ctx, s.Host, "skipped_total", len(arrivals)-stored)
	return nil
}

func (s *Source) skip(from fmt.Stringer, reason string) {
	s.Host.Logger().Warn("skipped a message that cannot be published", "from", from.String(), "reason", reason)
}

// Count adds to one of the integration's counters.
func Count(ctx context.Context, host sdk.Host, name string, count int) {
	if count > 0 {
		// It fails only once the broker is going away, and its counters with it.
		_, _ = host.Metric(context.WithoutCancel(ctx), &sdk.MetricRequest{Kind: sdk.MetricRequest_COUNTER, Name: name, Value: float64(count)})
	}
}

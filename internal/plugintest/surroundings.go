package plugintest

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// surroundings stand in for the broker and the web.
type surroundings struct {
	host recordingHost
	// before is how much the host had recorded when the step began.
	before struct{ published, requests, rechecks, log int }

	mu       sync.Mutex
	mocks    []mock
	unmocked []*sdk.HttpRequest
	// published, if set, is called after each Publish.
	published func()
}

type recordingHost struct {
	*sdktest.Host
	s *surroundings
}

func (h recordingHost) Publish(ctx context.Context, r *sdk.PublishRequest) (*sdk.PublishResponse, error) {
	response, err := h.Host.Publish(ctx, r)
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	if h.s.published != nil {
		h.s.published()
	}
	return response, err
}

func newSurroundings(mocks []mock) *surroundings {
	s := &surroundings{mocks: mocks}
	s.host = recordingHost{&sdktest.Host{Web: s.answer}, s}
	return s
}

func (s *surroundings) begin(mocks []mock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mocks, s.published = mocks, nil
	s.before.published, s.before.requests = len(s.host.Published()), len(s.host.Requests())
	s.before.rechecks, s.before.log = len(s.host.Rechecks()), len(s.host.Log())
}

// afterPublishing calls done once the step has published count messages, if any.
func (s *surroundings) afterPublishing(count int, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.published = func() {
		if count > 0 && len(s.host.Published()) >= s.before.published+count {
			done()
		}
	}
}

func (s *surroundings) answer(_ context.Context, request *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	request = withMethods(request)[0]
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.mocks {
		switch {
		case len(m.request(reflect.ValueOf(request))) > 0:
		case m.response == nil:
			return nil, errors.New(m.err)
		default:
			return m.response.CloneVT(), nil
		}
	}
	s.unmocked = append(s.unmocked, request)
	return nil, errors.New("the test has no answer for this request")
}

// withMethods spells out the GET that an empty method means.
func withMethods(requests ...*sdk.HttpRequest) (spelt []*sdk.HttpRequest) {
	for _, request := range requests {
		request = request.CloneVT()
		request.Method = cmp.Or(request.Method, "GET")
		spelt = append(spelt, request)
	}
	return spelt
}

func (s *surroundings) takeUnmocked() (requests []*sdk.HttpRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.unmocked = s.unmocked, nil
	return requests
}

// stored returns the whole REPLICATED space.
func (s *surroundings) stored() map[string][]byte {
	entries := map[string][]byte{}
	for after, more := "", true; more; {
		page, _ := s.host.List(context.Background(), &sdk.ListRequest{After: after}) // in memory it cannot fail
		for _, entry := range page.Entries {
			entries[entry.Key], after = entry.Value, entry.Key
		}
		more = page.More
	}
	return entries
}

package http

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
)

// asTold answers with the status that the body begins with.
func asTold(w http.ResponseWriter, r request) {
	status, _ := strconv.Atoi(r.body[:3])
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(status)
}

func TestStatuses(t *testing.T) {
	s := serve(t, asTold)
	for _, c := range []struct{ rest, want, statuses string }{
		{`'`, "D", "200 202 204"},
		{`'`, "X", "400 409 413 415 422"},
		{`'`, "R", "301 302 307 401 403 404 405 408 410 429 500 503"},
		{`/{client_id}'`, "X", "404 410"},
		{`', 'reject_statuses': 403`, "X", "403"},
		{`', 'reject_statuses': []`, "R", "400"},
	} {
		b := standin.Start(t, New(), standin.Sink(`{'format': 'raw', 'url': '%s%s}`, s.URL, c.rest))
		for status := range strings.FieldsSeq(c.statuses) {
			b.Deliver(c.want, standin.Message("c", "t", status))
		}
	}
	if slices.ContainsFunc(s.requests(), func(r request) bool { return r.URL.Path == "/elsewhere" }) {
		t.Error("a redirect was followed")
	}
}

func TestFailureHoldsBackOnlyItsPublisher(t *testing.T) {
	s := serve(t, asTold)
	b := standin.Start(t, New(), standin.Sink(`{'url': %q, 'format': 'raw', 'concurrency': 1}`, s.URL))
	b.Deliver("DRRXD", standin.Message("a", "t", "200 a1"), standin.Message("a", "t", "500 a2"), standin.Message("a", "t", "200 a3"),
		standin.Message("b", "t", "400 b1"), standin.Message("b", "t", "200 b2"))
	equal(t, fmt.Sprint(s.bodies()), "[200 a1 500 a2 400 b1 200 b2]")

	var crowd []*sdk.Delivery
	for i := range 100 {
		crowd = append(crowd, standin.Message(strconv.Itoa(i), "t", "500"))
	}
	b.Deliver("R", crowd...)
	equal(t, len(s.bodies()), 4+mostFailures)
}

func TestPublishersGoSideBySideAndEachInOrder(t *testing.T) {
	var together sync.WaitGroup
	together.Add(4)
	s := serve(t, func(_ http.ResponseWriter, r request) {
		if r.body == "0" {
			together.Done()
			together.Wait()
		}
	})
	var items []*sdk.Delivery
	for i := range 40 {
		items = append(items, standin.Message(strconv.Itoa(i%4), "t", strconv.Itoa(i/4)))
	}
	standin.Start(t, New(), standin.Sink(`{'url': '%s/{client_id}', 'format': 'raw', 'concurrency': 4, 'timeout': '1m'}`, s.URL)).Deliver("D", items...)
	got := map[string]string{}
	for _, r := range s.requests() {
		got[r.URL.Path] += r.body
	}
	equal(t, fmt.Sprint(got), "map[/0:0123456789 /1:0123456789 /2:0123456789 /3:0123456789]")
}

func TestBatchIsHalvedAroundARejectedItem(t *testing.T) {
	var taken string
	s := serve(t, func(w http.ResponseWriter, r request) {
		var batch []struct{ Payload string }
		if json.Unmarshal([]byte(r.body), &batch) != nil || strings.Contains(r.body, "bad") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		taken += r.URL.Path + fmt.Sprint(batch)
	})
	var items []*sdk.Delivery
	for i, payload := range strings.Fields("1 2 bad 4 5 6 7") {
		items = append(items, standin.Message("c", string("aaaaabb"[i]), payload))
	}
	standin.Start(t, New(), standin.Sink(`{'url': '%s/{topic}', 'batch': 4}`, s.URL)).Deliver("DDXDDDD", items...)
	s.Close()
	equal(t, taken, "/a[{1} {2}]/a[{4}]/a[{5}]/b[{6} {7}]")
}

// answering is a server for a fake clock, which sockets would stop.
type answering func(*http.Request) (*http.Response, error)

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) { return a(r) }

func startWith(t *testing.T, config string, server answering) *standin.Broker {
	w := &webhook{}
	b := standin.Start(t, w, standin.Sink(`{'url': 'http://a.test/'%s}`, config))
	w.client.Transport = server
	return b
}

func TestRetryAfter(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		for value, want := range map[string]uint32{
			"7": 7000, time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): 60_000, "99999999999999": 3_600_000, "soon": 0,
		} {
			asked := 0
			b := startWith(t, `, 'concurrency': 1`, func(*http.Request) (*http.Response, error) {
				asked++
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {value}}}, nil
			})
			equal(t, b.Deliver("R", standin.Message("a", "t", ""), standin.Message("b", "t", ""))[1].RetryAfterMs, want)
			equal(t, asked, 1)
		}
	})
}

func TestSlowServerGetsAnAnswerInTime(t *testing.T) {
	for each, want := range map[time.Duration]string{4 * time.Second: "DDDDRRRRRR", time.Hour: "RRRRRRRRRR"} {
		bubble.Test(t, func(t *testing.T) {
			b := startWith(t, `, 'timeout': '2h'`, func(r *http.Request) (*http.Response, error) {
				select {
				case <-time.After(each):
					return &http.Response{StatusCode: http.StatusOK}, nil
				case <-r.Context().Done():
					return nil, r.Context().Err()
				}
			})
			began := time.Now()
			got, _ := b.Try(30*time.Second, slices.Repeat([]*sdk.Delivery{standin.Message("c", "t", "")}, 10)...)
			equal(t, got, want)
			equal(t, time.Since(began) < 30*time.Second, true)
		})
	}
}

func TestEndlessReplyIsCutOff(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ request) {
		w.WriteHeader(http.StatusBadGateway)
		for err := error(nil); err == nil; {
			_, err = w.Write([]byte(strings.Repeat("x", 4096)))
		}
	})
	b := standin.Start(t, New(), standin.Sink(`{'url': %q, 'timeout': '1h'}`, s.URL))
	equal(t, b.Deliver("R", standin.Message("c", "t", ""))[0].Reason, `the server answered 502 Bad Gateway: "`+strings.Repeat("x", 200)+`"`)
}

func TestCheckOnlyAsksWithHead(t *testing.T) {
	for status, healthy := range map[int]bool{200: true, 404: true, 405: true, 501: true, 301: false, 401: false, 503: false} {
		s := serve(t, func(w http.ResponseWriter, _ request) { w.WriteHeader(status) })
		equal(t, standin.Start(t, New(), standin.Sink(`{'url': '%s/in'}`, s.URL)).Check() == "", healthy)
		equal(t, s.requests()[0].Method, http.MethodHead)
	}
}

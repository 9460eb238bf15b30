package extension

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
)

func put(t *testing.T, h sdk.Host, space sdk.Space, key, value string, ttlMs uint64) {
	t.Helper()
	check(t, failure(h.Put(t.Context(), &sdk.PutRequest{Space: space, Entry: &sdk.Entry{Key: key, Value: []byte(value)}, TtlMs: ttlMs})))
}

func get(t *testing.T, h sdk.Host, space sdk.Space, key string) string {
	t.Helper()
	found, err := h.Get(t.Context(), &sdk.GetRequest{Space: space, Key: key})
	check(t, err)
	if found.Entry == nil {
		return "absent"
	}
	return string(found.Entry.Value)
}

func TestEachExtensionHasItsOwnReplicatedSpace(t *testing.T) {
	r := newRig(t)
	r.apply(map[string]Config{"a": {New: scripted{}.New}, "a/b": {New: scripted{}.New}})
	one, other := r.View().Get("a").host, r.View().Get("a/b").host
	put(t, other, sdk.Space_REPLICATED, "c", "secret", 0)
	for _, key := range []string{"a", "b/1", "b/2", "b/3", "c"} {
		put(t, one, sdk.Space_REPLICATED, key, "", 0)
	}
	check(t, failure(one.Delete(t.Context(), &sdk.DeleteRequest{Space: sdk.Space_REPLICATED, Key: "b/2"})))
	equal(t, get(t, one, sdk.Space_REPLICATED, "b/c"), "absent")
	equal(t, get(t, one, sdk.Space_REPLICATED, "c"), "")
	for want, request := range map[string]*sdk.ListRequest{
		"a b/1 b/3 c false": {}, "b/1 true": {Prefix: "b/", Limit: 1}, "b/3 false": {Prefix: "b/", After: "b/1", Limit: 1},
	} {
		page, err := one.List(t.Context(), request)
		check(t, err)
		var got strings.Builder
		for _, entry := range page.Entries {
			got.WriteString(entry.Key + " ")
		}
		equal(t, fmt.Sprint(got.String(), page.More), want)
	}
	for hint, bad := range map[string]*sdk.PutRequest{
		"not a space": {Entry: &sdk.Entry{Key: "a"}},
		"a key must":  {Space: sdk.Space_CACHE},
		"a value may": {Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "a", Value: make([]byte, largestValue+1)}},
		"can expire":  {Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "a"}, TtlMs: 1},
	} {
		expectError(t, failure(one.Put(t.Context(), bad)), hint)
	}
}

func TestCacheForgetsByAgeAndBySize(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		h := newRig(t).only(Config{}).host
		put(t, h, sdk.Space_CACHE, "brief", "1", 1000)
		put(t, h, sdk.Space_CACHE, "lasting", "2", math.MaxUint64)
		equal(t, get(t, h, sdk.Space_CACHE, "brief"), "1")
		time.Sleep(time.Second)
		equal(t, get(t, h, sdk.Space_CACHE, "brief")+get(t, h, sdk.Space_CACHE, "lasting"), "absent2")
		large := strings.Repeat("x", largestValue)
		for i := range cacheBytes / largestValue {
			put(t, h, sdk.Space_CACHE, fmt.Sprint(i), large, 0)
		}
		equal(t, get(t, h, sdk.Space_CACHE, "lasting")+get(t, h, sdk.Space_CACHE, "0"), "absentabsent")
		equal(t, len(get(t, h, sdk.Space_CACHE, "1")), largestValue)
	})
}

func TestPublishStaysWithinItsFilters(t *testing.T) {
	h := newRig(t).only(Config{Publish: []string{"in/#"}}).host
	publish := func(topic string) error {
		return failure(h.Publish(t.Context(), &sdk.PublishRequest{Messages: []*sdk.Message{{Topic: "in/a"}, {Topic: topic}}}))
	}
	expectError(t, publish("out/a"), "publish filters")
	expectError(t, publish("in/b"), errNoBroker.Error())
}

func TestLogFloodIsCutAndCannotPassForTheBroker(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r := newRig(t)
		log := r.only(Config{}).host.Logger()
		for range linesAtOnce + 50 {
			log.Info("flood\n"+strings.Repeat("x", 2*longestLine), "extension", "other")
		}
		equal(t, r.logged(`..." extension=x extension_=other`), linesAtOnce)
		equal(t, r.logged("\n"), linesAtOnce+1)
		equal(t, r.logged("logs too much"), 1)
		equal(t, r.Extensions()[0].DroppedLogLines, 50)
	})
}

func TestMetricsAreCheckedAndBounded(t *testing.T) {
	var m metrics
	const counter, gauge, histogram = sdk.MetricRequest_COUNTER, sdk.MetricRequest_GAUGE, sdk.MetricRequest_HISTOGRAM
	for _, kind := range []sdk.MetricRequest_Kind{counter, gauge, histogram, counter, gauge, histogram} {
		check(t, m.record(&sdk.MetricRequest{Kind: kind, Name: strings.ToLower(kind.String()), Value: 2}))
	}
	all := m.all()
	equal(t, fmt.Sprint(all[0].Value, all[1].Value, all[2].Count, all[2].Buckets[0.5], all[2].Buckets[2.5]), "4 2 2 0 2")
	for i := len(all); i < mostSeries; i++ {
		check(t, m.record(&sdk.MetricRequest{Kind: counter, Name: "many", Labels: map[string]string{"n": fmt.Sprint(i)}}))
	}
	for hint, bad := range map[string]*sdk.MetricRequest{
		"256 series":     {Kind: counter, Name: "more"},
		"is a COUNTER":   {Kind: gauge, Name: "counter"},
		"does not match": {Kind: gauge, Name: "a b"},
		"finite":         {Kind: gauge, Name: "gauge", Value: math.NaN()},
		"the label":      {Kind: gauge, Name: "a", Labels: map[string]string{"extension": "other"}},
	} {
		expectError(t, m.record(bad), hint)
	}
}

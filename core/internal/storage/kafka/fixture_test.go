package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

// testPatience outlasts the stalls of a busy machine.
const testPatience = 25 * time.Second

// hasty is for a node of which some calls are meant to time out, and others not.
func hasty(o *Options) { o.patience = 7 * time.Second }

// testCluster is a cluster name of one test's own, whose topics go with the test.
type testCluster struct {
	name    string
	brokers []string
	// admin is another program's view of the same Kafka.
	admin sarama.ClusterAdmin
}

func newTestCluster(t testing.TB, brokers []string) *testCluster {
	t.Helper()
	config := sarama.NewConfig()
	config.Admin.Timeout = testPatience
	admin, err := sarama.NewClusterAdmin(brokers, config)
	must(t, err)
	c := &testCluster{name: "test-" + strings.ToLower(rand.Text()[:10]), brokers: brokers, admin: admin}
	t.Cleanup(func() {
		defer admin.Close()
		topics, _ := admin.ListTopics()
		for name := range topics {
			if strings.HasPrefix(name, c.name+".") {
				_ = admin.DeleteTopic(name)
			}
		}
	})
	return c
}

func (c *testCluster) tryOpen(t testing.TB, changes ...func(*Options)) (*Storage, error) {
	o := Options{Brokers: c.brokers, Cluster: c.name, IndexDir: t.TempDir(), patience: testPatience}
	for _, change := range changes {
		change(&o)
	}
	s, err := Open(context.Background(), o)
	if err == nil {
		t.Cleanup(func() { must(t, s.Close()) })
	}
	return s, err
}

func (c *testCluster) open(t testing.TB, changes ...func(*Options)) *Storage {
	t.Helper()
	s, err := c.tryOpen(t, changes...)
	must(t, err)
	return s
}

func seamsOf(s *Storage) storage.Seams {
	return storage.Seams{Log: s.Log(), Table: s.Table(), Shared: s}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// set changes a topic's settings as an operator would.
func (c *testCluster) set(t *testing.T, topic string, values settings) {
	t.Helper()
	entries := map[string]sarama.IncrementalAlterConfigsEntry{}
	for key, value := range values {
		entries[key] = sarama.IncrementalAlterConfigsEntry{Value: &value}
	}
	must(t, c.admin.IncrementalAlterConfig(sarama.TopicResource, c.name+"."+topic, entries, false))
	eventually(t, "the settings apply", func() bool {
		all, err := c.admin.DescribeConfigs([]*sarama.ConfigResource{{Type: sarama.TopicResource, Name: c.name + "." + topic}}, sarama.DescribeConfigsOptions{})
		must(t, err)
		return !slices.ContainsFunc(all[0].Configs, func(e sarama.ConfigEntry) bool { return values[e.Name] != "" && values[e.Name] != e.Value })
	})
}

func openLog(t testing.TB, s *Storage, name string) *partition {
	t.Helper()
	partitions, err := s.Log().Open(t.Context(), name, 1)
	must(t, err)
	return partitions[0].(*partition)
}

func appendText(ctx context.Context, p *partition, text string) error {
	_, err := p.Append(ctx, [][]byte{[]byte(text)})
	return err
}

// texts returns the records from an offset to the end.
func texts(t *testing.T, p *partition, from uint64) (all []string) {
	t.Helper()
	end, err := p.End(t.Context())
	must(t, err)
	for from < end {
		var records []storage.Record
		records, from, err = p.Read(t.Context(), from, 1<<20)
		must(t, err)
		for _, record := range records {
			all = append(all, string(record.Data))
		}
	}
	return all
}

func put(ctx context.Context, s *Storage, space storage.Space, key, value string) error {
	return s.Table().Write(ctx, []storage.Change{{Space: space, Key: key, Value: []byte(value)}})
}

// get catches up first.
func get(t *testing.T, s *Storage, space storage.Space, key string) string {
	t.Helper()
	must(t, s.Table().CatchUp(t.Context(), space))
	value, err := s.Table().Get(t.Context(), space, key)
	must(t, err)
	return string(value)
}

// eventually polls for what Kafka does in its own time.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	for pauses := (backoff{}); !holds(); {
		if !pauses.wait(ctx) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantEqual(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %.40q, want %.40q", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one that says %q", err, part)
		}
	}
}

// journal collects what is logged.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (j *journal) attach(o *Options) { o.Logger = slog.New(slog.NewTextHandler(j, nil)) }

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) count(part string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(j.text.String(), part)
}

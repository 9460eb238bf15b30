package kafka

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

// testCluster is a cluster name of one test's own, whose topics go with the test.
type testCluster struct {
	name    string
	brokers []string
	// admin is another program's view of the same Kafka.
	admin sarama.ClusterAdmin
}

func newTestCluster(t *testing.T, brokers []string) *testCluster {
	t.Helper()
	admin, err := sarama.NewClusterAdmin(brokers, sarama.NewConfig())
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

func (c *testCluster) tryOpen(t *testing.T, changes ...func(*Options)) (*Storage, error) {
	o := Options{Brokers: c.brokers, Cluster: c.name, IndexDir: t.TempDir()}
	for _, change := range changes {
		change(&o)
	}
	s, err := Open(context.Background(), o)
	if err == nil {
		t.Cleanup(func() { must(t, s.Close()) })
	}
	return s, err
}

func (c *testCluster) open(t *testing.T, changes ...func(*Options)) *Storage {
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

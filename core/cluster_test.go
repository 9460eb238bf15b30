package core_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

func newCluster(t *testing.T) core.Cluster {
	return core.Cluster{
		Name: "core-" + rand.Text(), Partitions: 2,
		Kafka: core.Kafka{Brokers: kafka.Shared(t)}, Redis: core.Redis{Addresses: []string{redis.Shared(t)}},
	}
}

func nodeOptions(dir string, cluster core.Cluster) core.Options {
	o := options(dir)
	o.Cluster = &cluster
	return o
}

// tripwire returns an address that calls tripped at its first connection, and hangs up.
func tripwire(t *testing.T, tripped func()) []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			tripped()
			conn.Close()
			listener.Close()
		}
	}()
	return []string{listener.Addr().String()}
}

// interruptedStart starts a node, and gives that up once it has reached for Redis.
func interruptedStart(t *testing.T, dir string) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	address := tripwire(t, cancel)
	_, err := core.New(ctx, nodeOptions(dir, core.Cluster{Kafka: core.Kafka{Brokers: address}, Redis: core.Redis{Addresses: address}}))
	return err
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestAFolderServesOnlyOneKindOfBroker(t *testing.T) {
	single, clustered, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	_, stop := run(t, options(single))
	stop()
	for range 2 { // the first releases the folder
		if err := interruptedStart(t, clustered); !errors.Is(err, context.Canceled) {
			t.Fatalf("an interrupted start: %v", err)
		}
	}
	if err := os.WriteFile(filepath.Join(foreign, "index"), []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	asOneNode := func(t *testing.T, dir string) error {
		_, err := core.New(t.Context(), options(dir))
		return err
	}
	for _, c := range []struct {
		dir, want string
		start     func(*testing.T, string) error
	}{
		{single, "of a one-node broker", interruptedStart},
		{foreign, "not a Weir data folder", interruptedStart},
		{clustered, "belongs to a node of a cluster", asOneNode},
	} {
		before := contents(t, c.dir)
		if err := c.start(t, c.dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want an error with %q, got %v", c.want, err)
		}
		if !maps.Equal(before, contents(t, c.dir)) {
			t.Errorf("%s: the folder was changed", c.want)
		}
	}
}

func TestAStartThatWaitsForKafkaEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cluster := newCluster(t)
	cluster.Kafka.Brokers = tripwire(t, cancel)
	if _, err := core.New(ctx, nodeOptions(t.TempDir(), cluster)); !errors.Is(err, context.Canceled) {
		t.Errorf("New: %v", err)
	}
}

func TestTheLargestPublishReachesASessionThatMoved(t *testing.T) {
	for name, applications := range map[string][]string{"device": nil, "application": {"reader"}} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(t)
			a, b := nodeOptions(t.TempDir(), cluster), nodeOptions(t.TempDir(), cluster)
			a.Applications, b.Applications = applications, applications
			first, stopFirst := run(t, a)
			if _, err := core.New(t.Context(), a); err == nil || !strings.Contains(err.Error(), "another broker is using it") {
				t.Errorf("two nodes in one folder: %v", err)
			}
			second, _ := run(t, b)

			reader := connect(t, first)
			reader.Subscribe("big", 1)
			reader.Send(&codec.Disconnect{})
			reader.ExpectClosed()
			reader.Close()
			payload := make([]byte, core.DefaultLimits().PacketSize-len("big")-10)
			_, _ = rand.Read(payload)
			if err := first.Publish(t.Context(), &sdk.Message{Topic: "big", Qos: 1, Payload: payload}); err != nil {
				t.Fatal(err)
			}
			stopFirst()

			reader = connect(t, second)
			defer reader.Close()
			if got := wire.Expect[*codec.Publish](reader); string(got.Payload) != string(payload) {
				t.Errorf("got %d other bytes", len(got.Payload))
			}
		})
	}
}

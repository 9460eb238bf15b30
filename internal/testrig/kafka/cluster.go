package kafka

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// StartCluster returns once several brokers answer. Each is a controller too, and
// its ID is its index and 1.
func StartCluster(t testing.TB, brokers int, properties ...string) (servers []*Server) {
	t.Helper()
	skipIfShort(t)
	all, err := daemon.FreeAddresses(brokers * Ports)
	if err != nil {
		t.Fatal(err)
	}
	addresses := slices.Collect(slices.Chunk(all, Ports))
	var voters []string
	for i, own := range addresses {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, own[1]))
	}
	id := rand.Text()
	// None answers until most of them run.
	var launches errgroup.Group
	for i, own := range addresses {
		member := []string{fmt.Sprint("node.id=", i+1), "controller.quorum.voters=" + strings.Join(voters, ",")}
		s := newServer(t, own, Options{Properties: slices.Concat(member, properties), clusterID: id})
		servers = append(servers, s)
		launches.Go(func() (err error) {
			s.Process, err = s.server.Launch(context.Background(), daemon.StartTied)
			return err
		})
	}
	if err := launches.Wait(); err != nil {
		t.Fatal(err)
	}
	return servers
}

// DataDir returns the folder that has a folder for each of the broker's partitions.
func (s *Server) DataDir() string { return filepath.Join(s.server.Dir, "data") }

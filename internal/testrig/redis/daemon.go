package redis

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// Daemon describes a Redis like Start's, for programs that are not tests.
func Daemon(dir, address string) daemon.Server {
	prepare := func(context.Context) (*exec.Cmd, error) {
		server, err := exec.LookPath(cmp.Or(os.Getenv("WEIR_TEST_REDIS_SERVER"), "redis-server"))
		if err != nil {
			return nil, fmt.Errorf("find Redis, which `make test-tools` installs: %w", err)
		}
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		file, lines := filepath.Join(dir, "redis.conf"), append(durable(dir), "bind "+host, "port "+port)
		return exec.Command(server, file), os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	}
	answers := func() error {
		client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}, ForceSingleClient: true, DisableCache: true})
		if client != nil {
			defer client.Close()
		}
		if err != nil {
			return err
		}
		return client.Do(context.Background(), client.B().Ping().Build()).Error()
	}
	return daemon.Server{Name: "Redis", Dir: dir, Addresses: []string{address}, Prepare: prepare, Answers: answers}
}

// Disposable starts a Redis on a free port that leaves nothing behind.
func Disposable(ctx context.Context) (address string, p *daemon.Process, err error) {
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "weir-redis-")
	if err != nil {
		return "", nil, err
	}
	p, err = Daemon(dir, addresses[0]).Disposable(ctx)
	return addresses[0], p, err
}

package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

func redisDaemon(dir, address string) daemon.Server {
	return daemon.Server{
		Name: "Redis", Dir: dir, Addresses: []string{address},
		Prepare: func(context.Context) (*exec.Cmd, error) {
			program, err := exec.LookPath("redis-server")
			if err != nil {
				return nil, fmt.Errorf("Redis is not installed; `make test-tools` installs it: %w", err)
			}
			host, port, err := net.SplitHostPort(address)
			return exec.Command(program, "--bind", host, "--port", port, "--dir", dir, "--save", "",
				"--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"), err
		},
		Answers: func() error {
			conn, err := net.DialTimeout("tcp", address, time.Second)
			if err != nil {
				return err
			}
			defer conn.Close()
			if err := conn.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
				return err
			}
			if _, err := conn.Write([]byte("PING\r\n")); err != nil {
				return err
			}
			answer, err := bufio.NewReader(conn).ReadString('\n')
			if err == nil && answer != "+PONG\r\n" {
				err = fmt.Errorf("it answers %q", answer)
			}
			return err
		},
	}
}

func redisDisposable(ctx context.Context) (address string, p *daemon.Process, err error) {
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "weir-redis-")
	if err != nil {
		return "", nil, err
	}
	p, err = redisDaemon(dir, addresses[0]).Disposable(ctx)
	return addresses[0], p, err
}

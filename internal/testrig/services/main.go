// Command services runs Kafka and Redis on this machine, for the Makefile.
//
//	services up            start them on their usual ports, and leave them running
//	services down          stop those, keeping their data
//	services clean         stop those and remove their data
//	services cluster WEIR  run examples/cluster on them with that program, until Ctrl-C
//	services with COMMAND  run a command, such as go test, with a pair of its own
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // only the command's own, which has said why
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "services:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 1 && args[0] == "with" {
		return with(ctx, args[1:])
	}
	if len(args) == 2 && args[0] == "cluster" {
		return cluster(ctx, args[1])
	}
	dir, err := daemon.CacheDir("services")
	if err != nil {
		return err
	}
	servers := []daemon.Server{
		redis.Daemon(filepath.Join(dir, "redis"), "127.0.0.1:16379"),
		kafka.Daemon(filepath.Join(dir, "kafka"), []string{"127.0.0.1:19092", "127.0.0.1:19093", "127.0.0.1:19094"},
			kafka.Options{Fast: true}),
	}
	if len(args) == 1 {
		switch args[0] {
		case "up":
			return up(ctx, servers)
		case "down":
			return down(ctx, servers)
		case "clean":
			if err := down(ctx, servers); err != nil {
				return err
			}
			return os.RemoveAll(dir)
		}
	}
	return errors.New("say up, down, clean, cluster and a program, or with and a command")
}

func up(ctx context.Context, servers []daemon.Server) error {
	for _, server := range servers {
		started, err := server.Up(ctx)
		if err != nil {
			return err
		}
		state := "was already running"
		if started {
			state = "is running"
		}
		fmt.Printf("%s %s on %s; its data and log are in %s\n", server.Name, state, server.Addresses[0], server.Dir)
	}
	return nil
}

func down(ctx context.Context, servers []daemon.Server) error {
	var failures error
	for _, server := range servers {
		switch stopped, err := server.Down(ctx); {
		case err != nil:
			failures = errors.Join(failures, err)
		case stopped:
			fmt.Println(server.Name, "has stopped")
		default:
			fmt.Println(server.Name, "was not running")
		}
	}
	return failures
}

func with(ctx context.Context, args []string) error {
	kafkaAddress, kafkaProcess, err := kafka.Disposable(ctx)
	if err != nil {
		return err
	}
	defer kafkaProcess.Kill()
	redisAddress, redisProcess, err := redis.Disposable(ctx)
	if err != nil {
		return err
	}
	defer redisProcess.Kill()
	fmt.Printf("Started Kafka on %s and Redis on %s for this run\n", kafkaAddress, redisAddress)

	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), kafka.Variable+"="+kafkaAddress, "WEIR_TEST_REDIS="+redisAddress)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}

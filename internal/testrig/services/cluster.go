package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

const (
	example = "examples/cluster"
	// absence is long enough to watch the others take over a node's work.
	absence = 15 * time.Second
)

const advice = `
Three nodes are running behind HAProxy:
  mqtt://127.0.0.1:1883  ws://127.0.0.1:8084/mqtt  http://127.0.0.1:8083/nodes

Try, each in a terminal of its own:
  mosquitto_sub -h 127.0.0.1 -i reader -c -q 1 -t "hello/#" -v
  mosquitto_pub -h 127.0.0.1 -q 1 -t hello/weir -m "it works"
Then kill -9 a node, and publish again. More in ` + example + `/README.md. Ctrl-C stops.

`

// cluster runs the example's nodes and its HAProxy until ctx ends.
func cluster(ctx context.Context, weir string) error {
	dir, err := daemon.CacheDir("cluster")
	if err != nil {
		return err
	}
	servers := []daemon.Server{node(dir, weir, 1), node(dir, weir, 2), node(dir, weir, 3), proxy(dir)}
	for _, server := range servers {
		if err := server.Vacant(); err != nil {
			return err
		}
	}
	running, stop := context.WithCancel(ctx)
	var keepers sync.WaitGroup
	for _, server := range servers {
		var process *daemon.Process
		if process, err = launch(running, server); err != nil {
			break
		}
		keepers.Go(func() { keep(running, server, process) })
	}
	if err == nil {
		fmt.Print(advice)
		<-ctx.Done()
	}
	stop()
	keepers.Wait()
	if ctx.Err() == nil {
		return err
	}
	fmt.Println("\nThe cluster has stopped. Kafka and Redis run on until `make services-down`.")
	return nil
}

func launch(ctx context.Context, server daemon.Server) (*daemon.Process, error) {
	// Ctrl-C and then our SIGTERM would be two signals, which stop a node abruptly.
	process, err := server.Launch(ctx, daemon.StartShielded)
	if err == nil {
		fmt.Printf("%s is running as process %d; its log is %s\n", server.Name, process.PID(), server.Log())
	}
	return process, err
}

// keep starts a server again whenever it ends, and stops it when ctx does.
func keep(ctx context.Context, server daemon.Server, process *daemon.Process) {
	for {
		select {
		case <-ctx.Done():
			process.Stop(syscall.SIGTERM, absence)
			return
		case <-process.Exited():
			fmt.Printf("%s has ended, and is started again in %v\n", server.Name, absence)
		}
		for process = nil; process == nil; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(absence):
			}
			var err error
			if process, err = launch(ctx, server); err != nil && ctx.Err() == nil {
				fmt.Println(err)
			}
		}
	}
}

func node(dir, weir string, number int) daemon.Server {
	name := fmt.Sprint("node-", number)
	dir = filepath.Join(dir, name)
	var addresses []string
	for _, base := range []int{18080, 11880, 12880, 13880} {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", base+number))
	}
	return daemon.Server{
		Name: name, Dir: dir, Addresses: addresses, Answers: ready(addresses[0]),
		Prepare: func(context.Context) (*exec.Cmd, error) {
			command := exec.Command(weir, "serve", "--config", example+"/weir.yaml", "--data-dir", filepath.Join(dir, "data"))
			command.Env = append(os.Environ(), fmt.Sprint("NODE=", number))
			return command, nil
		},
	}
}

func proxy(dir string) daemon.Server {
	addresses := []string{"127.0.0.1:8083", "127.0.0.1:1883", "127.0.0.1:8084"}
	return daemon.Server{
		Name: "HAProxy", Dir: filepath.Join(dir, "haproxy"), Addresses: addresses, Answers: ready(addresses[0]),
		Prepare: func(context.Context) (*exec.Cmd, error) {
			return exec.Command("haproxy", "-db", "-f", example+"/haproxy.cfg"), nil
		},
	}
}

func ready(admin string) func() error {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() error {
		response, err := client.Get("http://" + admin + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
		reason, err := io.ReadAll(response.Body)
		return errors.Join(fmt.Errorf("/readyz says %q", reason), err)
	}
}

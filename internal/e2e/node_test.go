//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestSIGTERMEndsANodesStart(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	command := exec.Command(weir.Binary(t), "serve", "--data-dir", t.TempDir(), "--admin-address", "127.0.0.1:0")
	command.Env = append(weir.Environ(),
		`WEIR_LISTENERS={mqtt: {type: tcp, address: "127.0.0.1:0"}}`,
		"WEIR_CLUSTER__NAME=e2e-"+rand.Text(),
		"WEIR_CLUSTER__KAFKA__BROKERS="+silent.Addr().String(),
		"WEIR_CLUSTER__REDIS__ADDRESSES="+redis.Shared(t))
	node := weir.Spawn(t, command)
	node.Await(node.Stderr, "joining the cluster")
	node.Signal(syscall.SIGTERM)
	if code := node.Wait(); code != 0 || node.Stdout.String() != "" {
		t.Errorf("exit code %d", code)
	}
}

// TestTheExampleClusterOutlastsAFrozenNode runs the example's own files, on other ports.
func TestTheExampleClusterOutlastsAFrozenNode(t *testing.T) {
	t.Parallel()
	ports := movedPorts{"127.0.0.1:19092": kafka.Shared(t)[0], "127.0.0.1:16379": redis.Shared(t)}
	name := "example-" + rand.Text()
	var nodes []*weir.Broker
	for n := 1; n <= 3; n++ {
		config := ports.apply(t, strings.ReplaceAll(exampleFile(t, "weir.yaml"), "${NODE}", fmt.Sprint(n)))
		node := weir.Start(t, weir.Options{Config: config, Env: []string{"WEIR_CLUSTER__NAME=" + name, "WEIR_CLUSTER__LEASE=" + shortLease.String(), "WEIR_LIMITS__CONNECT_TIMEOUT=1m"}})
		if want := fmt.Sprintf(`as node "node-%d" of cluster %q`, n, name); !strings.Contains(node.Process.Stdout.String(), want) {
			t.Errorf("the start-up lines lack %s", want)
		}
		ports[fmt.Sprint("127.0.0.1:1808", n)] = node.Admin()
		nodes = append(nodes, node)
	}
	file := filepath.Join(t.TempDir(), "haproxy.cfg")
	check(t, os.WriteFile(file, []byte(ports.apply(t, exampleFile(t, "haproxy.cfg"))), 0o600))
	program, err := exec.LookPath("haproxy")
	if err != nil {
		program = "/usr/sbin/haproxy" // not on a Debian user's PATH
	}
	proxy := weir.Spawn(t, exec.Command(program, "-db", "-f", file))
	front := ports["127.0.0.1:1883"]
	eventually(t, "HAProxy listens", func() bool {
		conn, err := net.Dial("tcp", front)
		return err == nil && conn.Close() == nil
	})

	frozen := nodes[0]
	lamp := resume(t, frozen.Addr("direct"), "lamp", false)
	lamp.Subscribe("hello", 1)
	frozen.Process.Signal(syscall.SIGSTOP)
	proxy.Await(proxy.Stderr, "Server mqtt/node-1 is DOWN")
	lamp = resume(t, front, "lamp", true) // which takes until the node is declared dead
	first := message("hello", "through HAProxy", false)
	connect(t, front).Publish(first)
	expectMessage(t, lamp, first)

	frozen.Process.Signal(syscall.SIGCONT)
	frozen.AwaitLog("joined the cluster again")
	eventually(t, "the node is ready again", func() bool { return isReady(frozen) })
	second := message("hello", "through the thawed node", false)
	connect(t, frozen.Addr("direct")).Publish(second)
	expectMessage(t, lamp, second)
}

func exampleFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../../examples/cluster", name))
	check(t, err)
	return string(text)
}

// movedPorts maps the example's addresses to the test's.
type movedPorts map[string]string

var examplePort = regexp.MustCompile(`(127\.0\.0\.1:|port )(\d+)`)

func (m movedPorts) apply(t *testing.T, text string) string {
	spare, err := daemon.FreeAddresses(len(examplePort.FindAllString(text, -1)))
	check(t, err)
	return examplePort.ReplaceAllStringFunc(text, func(found string) string {
		parts := examplePort.FindStringSubmatch(found)
		address := "127.0.0.1:" + parts[2]
		if m[address] == "" {
			m[address], spare = spare[0], spare[1:]
		}
		return parts[1] + strings.TrimPrefix(m[address], "127.0.0.1:")
	})
}

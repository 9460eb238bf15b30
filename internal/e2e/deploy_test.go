//go:build unix

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// The chart's configurations need Helm, so `make lint-deploy` checks those.
func TestDeployedConfigurationsAreValid(t *testing.T) {
	for _, file := range []string{
		"../release/debian/weir.yaml",
		"../../examples/docker/weir.yaml",
		"../../examples/docker/cluster/weir.yaml",
	} {
		command := exec.Command(weir.Binary(t), "check", file, "--data-dir", t.TempDir())
		command.Env = weir.Environ()
		if output, err := command.CombinedOutput(); err != nil || strings.Contains(string(output), "warning") {
			t.Errorf("%s: %v\n%s", file, err, output)
		}
	}
}

func TestDrainTimeMakesAStopBeginWithADrain(t *testing.T) {
	options := sharedCluster(t, longLease, redis.Start(t)).node("a")
	options.Config += "  drain_time: 10m\n"
	node := weir.Start(t, options)
	awaitReady(t, node)
	client := connect(t, node.Addr("mqtt"))
	node.Stop()
	client.ExpectDisconnect(codec.UseAnotherServer)
	if countLogged("cause=draining", node) != 1 {
		t.Errorf("the client was not drained:\n%s", node.Process.Stderr)
	}
}

//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/weir"
)

func integrationFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../..", name))
	check(t, err)
	return string(text)
}

func TestIntegrationExampleEdgeToCloud(t *testing.T) {
	t.Parallel()
	ports := movedPorts{}
	cloud := weir.Start(t, weir.Options{Config: ports.apply(t, integrationFile(t, "examples/edge-to-cloud/cloud.yaml"))})
	edge := weir.Start(t, weir.Options{Config: ports.apply(t, integrationFile(t, "examples/edge-to-cloud/edge.yaml"))})
	device := connect(t, edge.Addr("mqtt"))
	device.Subscribe("commands/#", 1)
	connect(t, cloud.Addr("mqtt")).Publish(message("sites/plant-7/commands/boiler", "off", true))
	expectMessage(t, device, message("commands/boiler", "off", false))

	dashboard := resume(t, cloud.Addr("mqtt"), "dashboard", false)
	dashboard.Subscribe("sites/plant-7/sensors/count", 1)
	leave(dashboard)
	cloud.Stop()
	var count integrationCount
	count.publish(t, edge.Addr("mqtt"), "sensors/count", 500)
	weir.RestartTogether(edge, cloud)
	count.expect(t, "the cloud", integrationPayloads(resume(t, cloud.Addr("mqtt"), "dashboard", true)))
}

func TestIntegrationExampleKafkaPipeline(t *testing.T) {
	t.Parallel()
	topics, thermostat := newIntegrationTopics(t), filepath.Join(t.TempDir(), "thermostat")
	if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", thermostat, module+"/examples/kafka-pipeline").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	config := movedPorts{"127.0.0.1:19092": topics.address}.apply(t, integrationFile(t, "examples/kafka-pipeline/weir.yaml"))
	// The consumer group is named after the integration.
	config = strings.NewReplacer("example-", topics.prefix, "pipeline:", topics.prefix+"pipeline:").Replace(config)
	b := weir.Start(t, weir.Options{Config: config})
	room := connect(t, b.Addr("mqtt"))
	room.Publish(message("rooms/kitchen/temperature", "17.5", false))
	room.Publish(message("rooms/attic/temperature", "25", false))
	room.Subscribe("rooms/+/heating", 1)

	program := weir.Spawn(t, exec.Command(thermostat, "-broker", topics.address, "-prefix", topics.prefix))
	program.Await(program.Stderr, "heating off")
	expectMessage(t, room, message("rooms/kitchen/heating", "on", false))
	expectMessage(t, room, message("rooms/attic/heating", "off", false))
}

// Loading a configuration connects to nothing.
func TestIntegrationRecipesLoad(t *testing.T) {
	t.Parallel()
	dir, config := t.TempDir(), "integrations:\n"
	recipes := regexp.MustCompile("(?s)```yaml\nintegrations:\n(.*?)```").FindAllStringSubmatch(integrationFile(t, "docs/integrations.md"), -1)
	for _, recipe := range recipes {
		config += recipe[1]
	}
	ca := certs.NewCA(t, "ca")
	own := ca.Leaf("edge")
	config = strings.NewReplacer("ca.pem", ca.CertFile, "edge.pem", own.CertFile, "edge.key", own.KeyFile, "    use:", "    runtime: builtin\n    use:").Replace(config)
	check(t, os.WriteFile(filepath.Join(dir, "weir.yaml"), []byte(config), 0o600))
	command := exec.Command(weir.Binary(t), "check", "--config", "weir.yaml")
	command.Dir, command.Env = dir, append(weir.Environ(), "API_TOKEN=a", "SIGNING_SECRET=b", "BRIDGE_PASSWORD=c", "KAFKA_PASSWORD=d")
	if code := weir.Spawn(t, command).Wait(); code != 0 || len(recipes) == 0 {
		t.Errorf("weir check exited with %d for %d recipes", code, len(recipes))
	}
}

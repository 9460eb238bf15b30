package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestTheOtherSDKsHaveEveryHookAndHostService(t *testing.T) {
	t.Parallel()
	env := examplesEnviron(t)
	for _, module := range []string{"cargo/wasm32-unknown-unknown/release/examples/probe.wasm", "sdk-test.wasm"} {
		command := exec.Command(weir.Binary(t), "plugin", "test", "../../bin/"+module, "../../sdk/testdata/guest.yaml")
		command.Env = env
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "3 of 3 tests passed") {
			t.Errorf("%s: %v\n%s", module, err, output)
		}
	}
}

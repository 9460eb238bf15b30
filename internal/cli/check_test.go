package cli

import (
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/config"
)

func TestCheckSaysWhenThereIsNothingToConnectTo(t *testing.T) {
	for flag, warns := range map[string]bool{"--connect": true, "--print": false} {
		var said strings.Builder
		command := newCheckCommand(config.Bundled{})
		command.SetArgs([]string{flag, "--data-dir", t.TempDir()})
		command.SetOut(&said)
		command.SetErr(&said)
		if err := command.ExecuteContext(t.Context()); err != nil || strings.Contains(said.String(), "tried nothing") != warns {
			t.Errorf("with %s it says %q, and returns %v", flag, said.String(), err)
		}
	}
}

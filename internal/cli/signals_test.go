//go:build unix

package cli

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestSecondSignalEndsAStopThatHangs(t *testing.T) {
	const asChild = "RUN_AS_HANGING_SERVER"
	if os.Getenv(asChild) != "" {
		ctx, hangups, _ := watchSignals(t.Context(), slog.Default())
		fmt.Println("watching")
		<-hangups
		fmt.Println("reloading, stopped:", ctx.Err() != nil)
		<-ctx.Done()
		fmt.Println("stopping")
		select {}
	}
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(weir.Environ(), asChild+"=1")
	p := weir.Spawn(t, command)
	p.Await(p.Stdout, "watching")
	p.Signal(syscall.SIGHUP)
	p.Await(p.Stdout, "reloading, stopped: false")
	p.Signal(syscall.SIGINT)
	p.Await(p.Stdout, "stopping")
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 143 {
		t.Errorf("got exit code %d, want 143", code)
	}
}

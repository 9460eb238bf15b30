package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/testrig/kafka"
)

// TestMain lets the test binary be the load, as the program is.
func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func needTwoCPUs(t *testing.T) {
	t.Helper()
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs")
	}
}

func testRig(t *testing.T) *rig {
	t.Helper()
	needTwoCPUs(t)
	r, err := newRig(&options{dir: t.TempDir(), transport: "tcp"})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCompareMosquitto(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Mosquitto")
	}
	needTwoCPUs(t)
	dir := t.TempDir()
	var table strings.Builder
	args := strings.Fields("-setup one-node -brokers mosquitto -workloads ping-q1,idle -connections 50 -transport tls -rounds 1 -duration 200ms -dir")
	err := run(t.Context(), append(args, dir), &table, io.Discard)
	if errors.Is(err, errInMemory) {
		t.Skip("needs a temporary folder on a disk")
	} else if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`median latency \| \d`, `connects/s \| \d`, `Mosquitto \d+\.\d+`, "`fdatasync` take \\d"} {
		if !regexp.MustCompile(want).MatchString(table.String()) {
			t.Errorf("no %s in\n%s", want, table.String())
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestTripsThroughKafkaAreTimed(t *testing.T) {
	config := bench.NewConfig(bench.Workload{})
	config.Duration, config.Drain = time.Millisecond, time.Minute
	result, err := measureTrips(t.Context(), kafka.Shared(t)[0], config)
	if err != nil || result.Latency.P50 <= 0 {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func TestChildIsPinned(t *testing.T) {
	r := testRig(t)
	var status strings.Builder
	command := exec.Command("cat", "/proc/self/status")
	command.Stdout = &status
	if err := errors.Join(startPinned(command, r.loadCPU), command.Wait()); err != nil {
		t.Fatal(err)
	}
	if want := fmt.Sprintf("Cpus_allowed_list:\t%d\n", r.loadCPU); !strings.Contains(status.String(), want) {
		t.Errorf("no %q in\n%s", want, status.String())
	}
}

// script is a contender whose configuration is a shell script.
func script(text string) contender {
	return contender{program: "/bin/sh", configure: func(site) string { return text }}
}

func TestBrokerThatEndsIsVoid(t *testing.T) {
	got := testRig(t).measure(t.Context(), script("echo bad key; exit 3"), bench.Config{})
	if want := `the broker ended (exit status 3): "bad key"`; got.Void != want {
		t.Errorf("got %q, want %q", got.Void, want)
	}
}

func TestInterruptStopsTheBroker(t *testing.T) {
	r := testRig(t)
	pipe := r.dir + "/pid"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	done := make(chan outcome)
	go func() { done <- r.measure(ctx, script("echo $$ > ../pid; exec tail -f /dev/null"), bench.Config{}) }()
	pid, err := os.ReadFile(pipe)
	interrupt()
	if got := <-done; err != nil || got.Void != context.Canceled.Error() {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := os.Stat("/proc/" + strings.TrimSpace(string(pid))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("process %s is still there", pid)
	}
}

package conformance

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

// clustersAtOnce is the default for -parallel on a cluster, whose tests mostly wait.
const clustersAtOnce = "6"

var (
	only = flag.String("on", "", `run the tests only on a lone "node" or only on a "cluster"`)
	// clustered says which of the two passes is running.
	clustered bool
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *only != "" && *only != "node" && *only != "cluster" {
		fmt.Fprintf(os.Stderr, "-on=%q is unknown: use node or cluster\n", *only)
		os.Exit(2)
	}
	code := 0
	if *only != "cluster" {
		code = m.Run()
	}
	if *only != "node" && !testing.Short() {
		code = max(code, runOnClusters(m))
	}
	os.Exit(code)
}

func runOnClusters(m *testing.M) int {
	clustered = true
	chosen := false
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "test.parallel" })
	if !chosen {
		_ = flag.Set("test.parallel", clustersAtOnce) // the flag exists, and takes a number
	}
	code := m.Run()
	if err := removeIdleSites(); err != nil {
		fmt.Fprintln(os.Stderr, "remove the clusters' topics and keys:", err)
		return 1
	}
	return code
}

func skipOnCluster(t *testing.T, because string) {
	t.Helper()
	if clustered {
		t.Skip(because)
	}
}

// farewell is the reason that a graceful stop gives.
func farewell() codec.Reason {
	if clustered {
		return codec.UseAnotherServer
	}
	return codec.ServerShuttingDown
}

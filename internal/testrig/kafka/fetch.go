package kafka

import (
	"context"
	_ "embed" // for the pom
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// Version is the release of Apache Kafka that runs. It needs Java 17 or newer.
const Version = "4.3.2"

//go:embed pom.xml
var pom []byte

// Fetch returns the folder with Kafka's jars. The first time, it has Maven
// download them, and says so on progress.
func Fetch(ctx context.Context, progress io.Writer) (string, error) {
	jars, err := daemon.CacheDir("kafka-" + Version)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	maven, err := exec.LookPath("mvn")
	if err != nil {
		return "", fmt.Errorf("fetching Kafka needs Maven, which `make test-tools` installs: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(jars), 0o700); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(jars), "fetch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o600); err != nil {
		return "", err
	}
	fmt.Fprintf(progress, "Fetching Apache Kafka %s (45 MB) with Maven into %s\n", Version, jars)
	command := exec.CommandContext(ctx, maven, "--batch-mode", "--quiet", "dependency:copy-dependencies",
		"-Dkafka.version="+Version, "-DincludeScope=runtime", "-DoutputDirectory=jars")
	command.Dir = work
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetch Kafka with Maven: %w\n%s", err, output)
	}
	// The folder appears whole or not at all, and another process may have been quicker.
	if err := os.Rename(filepath.Join(work, "jars"), jars); err != nil {
		if _, missing := os.Stat(jars); missing != nil {
			return "", err
		}
	}
	return jars, nil
}

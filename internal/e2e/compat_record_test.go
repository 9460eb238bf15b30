//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/weirmq/weir/internal/testrig/compat"
	"github.com/weirmq/weir/internal/testrig/redis"
)

// TestRecordFixtures is `make fixtures`. Each is made by a run that stops cleanly,
// and a second that is killed.
func TestRecordFixtures(t *testing.T) {
	if !compat.Recording() {
		t.Skip("it runs only with -record")
	}
	f := prepareFixture(t, "")
	// A lone node stores its host's name.
	f.broker.Options.Wrapper = []string{"unshare", "--map-root-user", "--uts", "sh", "-c", `hostname fixture && exec "$@"`, "sh"}
	f.broker.Restart()
	var format int
	text, err := os.ReadFile(filepath.Join(f.broker.DataDir, "FORMAT"))
	check(t, err)
	_, err = fmt.Sscanf(string(text), "weir data format %d", &format)
	check(t, err)
	dir := compat.FormatDir(t, format)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("format %d has its fixtures, which are never replaced; raise storage.Format for new ones", format)
	}

	backup := f.recordLoneNode()
	fixtures := map[string]fs.FS{
		"folder.zip":  os.DirFS(f.broker.DataDir),
		"backup.zip":  fstest.MapFS{"backup": {Data: backup, Mode: 0o600}},
		"cluster.zip": fstest.MapFS{"cluster.json": {Data: recordCluster(t), Mode: 0o600}},
	}
	check(t, os.MkdirAll(dir, 0o755))
	for name, files := range fixtures {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		check(t, errors.Join(w.AddFS(files), w.Close()))
		check(t, os.WriteFile(filepath.Join(dir, name), packed.Bytes(), 0o644))
	}
}

func (f fixture) fillAndRestart() {
	awaitReady(f.T, f.broker)
	f.fill()
	f.broker.Stop()
	f.broker.Restart()
	awaitReady(f.T, f.broker)
}

func (f fixture) recordLoneNode() (backup []byte) {
	f.fillAndRestart()
	f.leaveUnfinished()()
	status, answer := f.broker.CallAs(f.broker.Token(), "POST /backup", "")
	f.broker.Kill()
	if backup = []byte(answer); status != http.StatusOK || bytes.Count(backup, []byte(lastWords)) != 1 {
		f.Fatalf("the backup got status %d, or a checkpoint came before it: try again", status)
	}
	for _, local := range []string{"admin-token", "admin-url", "RESERVE"} {
		check(f.T, os.RemoveAll(filepath.Join(f.broker.DataDir, local)))
	}
	return backup
}

func recordCluster(t *testing.T) []byte {
	r := redis.Start(t)
	c := sharedCluster(t, 0, r)
	f := c.prepareFixture()
	f.broker.Restart()
	f.fillAndRestart()
	publishLast := f.leaveUnfinished()

	// Without Redis, the last message is acknowledged and cannot be dispatched.
	r.Signal(syscall.SIGSTOP)
	publishLast()
	f.broker.Kill()
	r.Restart()
	var dump clusterDump
	c.dumpRedis(r, &dump)
	c.dumpKafka(&dump)
	if dump.NextProducer > 100 {
		t.Fatal("use a new Kafka: whoever loads the dump has to use up as many producer IDs as this one has given out")
	}
	text, err := json.MarshalIndent(dump, "", "\t")
	check(t, err)
	return text
}

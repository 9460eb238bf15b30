//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/compat"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// storedFormat is the number of a format that has fixtures.
type storedFormat int

func newestFormat(t *testing.T) storedFormat { return storedFormat(slices.Max(compat.Formats(t))) }

func (format storedFormat) open(t *testing.T, name string) fs.FS {
	files, err := zip.OpenReader(filepath.Join(compat.FormatDir(t, int(format)), name))
	check(t, err)
	t.Cleanup(func() { _ = files.Close() })
	return files
}

func (format storedFormat) backup(t *testing.T) []byte {
	backup, err := fs.ReadFile(format.open(t, "backup.zip"), "backup")
	check(t, err)
	return backup
}

func (format storedFormat) cluster(t *testing.T) (dump clusterDump) {
	text, err := fs.ReadFile(format.open(t, "cluster.zip"), "cluster.json")
	check(t, err)
	check(t, json.Unmarshal(text, &dump))
	return dump
}

// prepareFixture has a short lease, as a fixture has a node that was killed.
func (c *cluster) prepareFixture() fixture {
	const section = "cluster: {name: %s, node_id: a, lease: 2s, partitions: 2, kafka: {brokers: [%q]}, redis: {addresses: [%q], buckets: 2}}\n"
	return prepareFixture(c.t, fmt.Sprintf(section, c.name, c.kafka, c.redis))
}

func restoreCommand(b *weir.Broker, backup []byte) *exec.Cmd {
	command := toolsCommand(b, "restore", "-")
	command.Stdin = bytes.NewReader(backup)
	return command
}

func TestFixturesOfEveryFormatOpenWhole(t *testing.T) {
	for format := storedFormat(1); format <= newestFormat(t); format++ {
		t.Run(fmt.Sprint(format, "/folder"), func(t *testing.T) {
			f := prepareFixture(t, "")
			check(t, os.CopyFS(f.broker.DataDir, format.open(t, "folder.zip")))
			f.expectAll()
		})
		t.Run(fmt.Sprint(format, "/backup"), func(t *testing.T) {
			f := prepareFixture(t, "")
			finish(t, weir.Spawn(t, restoreCommand(f.broker, format.backup(t))))
			f.expectAll()
		})
		t.Run(fmt.Sprint(format, "/cluster"), func(t *testing.T) {
			r, dump := redis.Start(t), format.cluster(t)
			c := sharedCluster(t, 0, r)
			c.loadRedis(r, dump)
			c.loadKafka(dump)
			f := c.prepareFixture()
			f.expectAll()

			// A running node must not go on among newer ones.
			client, _ := c.client()
			c.produce(client, c.name+".table.meta", 0, newerInKafka(t))
			awaitMissing(t, "", f.broker)
			f.broker.AwaitLog("upgrade this node")
		})
	}
}

func newerInKafka(t *testing.T) recordDump {
	return recordDump{[]byte("format"), []byte(strconv.Itoa(int(newestFormat(t) + 1)))}
}

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		files[path] = string(content)
		return err
	}))
	return files
}

func TestANewerFormatIsRefusedAndLeftAsItIs(t *testing.T) {
	newest := newestFormat(t)
	refuse := func(f fixture, parts ...string) {
		f.Helper()
		f.broker.Options.Args = []string{"--salvage", "--log-level", "error"}
		expectFailure(f.T, f.broker.Command(), append(parts, "a newer Weir", fmt.Sprint("format ", newest+1), "upgrade")...)
	}
	same := func(t *testing.T, before, after any) {
		t.Helper()
		if !reflect.DeepEqual(before, after) {
			t.Errorf("it was %.2000q\nand is %.2000q", fmt.Sprint(before), fmt.Sprint(after))
		}
	}

	t.Run("folder", func(t *testing.T) {
		f := prepareFixture(t, "")
		dir := f.broker.DataDir
		check(t, os.CopyFS(dir, newest.open(t, "folder.zip")))
		check(t, os.WriteFile(filepath.Join(dir, "FORMAT"), fmt.Appendf(nil, "weir data format %d\n", newest+1), 0o600))
		before := readTree(t, dir)
		refuse(f, dir)
		same(t, before, readTree(t, dir))
	})
	t.Run("backup", func(t *testing.T) {
		b := weir.Prepare(t, weir.Options{})
		_, blocks, _ := bytes.Cut(newest.backup(t), []byte("\n"))
		before := readTree(t, b.Dir)
		expectFailure(t, restoreCommand(b, append([]byte("weir backup format 100\n"), blocks...)), "a newer Weir", "format 100")
		same(t, before, readTree(t, b.Dir))
	})
	t.Run("Kafka", func(t *testing.T) {
		c, meta := sharedCluster(t, 0, redis.Start(t)), newest.cluster(t).Topics[".table.meta"]
		meta.Partitions[0].Records = append(meta.Partitions[0].Records, newerInKafka(t))
		before, after := clusterDump{Topics: map[string]topicDump{".table.meta": meta}}, clusterDump{}
		c.loadKafka(before)
		refuse(c.prepareFixture(), "cluster.kafka")
		c.dumpKafka(&after)
		same(t, before.Topics, after.Topics)
	})
	t.Run("Redis", func(t *testing.T) {
		r, before, after := redis.Start(t), newest.cluster(t), clusterDump{}
		c := sharedCluster(t, 0, r)
		// Only one of the buckets, and the other has to be left alone too.
		buckets := slices.DeleteFunc(slices.Sorted(maps.Keys(before.Hashes)), func(key string) bool {
			return !strings.HasPrefix(key, ":{") || !strings.HasSuffix(key, ":boxes")
		})
		last := before.Hashes[buckets[len(buckets)-1]]
		last[slices.IndexFunc(last, func(field recordDump) bool { return string(field.Key) == "totals" })].Value[0]++
		c.loadRedis(r, before)
		refuse(c.prepareFixture(), "cluster.redis")
		c.dumpRedis(r, &after)
		same(t, before.Hashes, after.Hashes)
		same(t, 0, len(c.topics("")))
	})
}

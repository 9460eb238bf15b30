package core_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/internal/bench"
)

// slowSync is added to every sync, as on an SD card.
const slowSync = 10 * time.Millisecond

// BenchmarkSlowSync runs fanin-q1 over TCP, with the load in this process.
func BenchmarkSlowSync(b *testing.B) {
	broker, _ := run(b, options(b.TempDir()).On(slowDisk{vfs.Default}))
	// With a single processor, the load would keep that while it waits for the broker.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0))))
	workload, err := bench.FindWorkload("fanin-q1")
	if err != nil {
		b.Fatal(err)
	}
	config := bench.NewConfig(workload)
	config.URL, config.Duration, config.Abandon = broker.Addr("plain").String(), *duration, true
	result, err := bench.Run(b.Context(), config)
	if err == nil {
		err = result.Err()
	}
	if err != nil {
		b.Fatal(err)
	}
	if quickest := float64(slowSync.Microseconds()); result.Latency.P50 < quickest {
		b.Fatalf("a delivery took %v µs, so the disk was not slow", result.Latency.P50)
	}
	b.ReportMetric(result.DeliveriesPerSecond, "deliveries/s")
}

type slowDisk struct{ vfs.FS }

type slowFile struct{ vfs.File }

func slowed(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return slowFile{file}, nil
}

func (d slowDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return slowed(d.FS.Create(name, category))
}

func (d slowDisk) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return slowed(d.FS.OpenReadWrite(name, category, options...))
}

func (d slowDisk) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return slowed(d.FS.ReuseForWrite(from, to, category))
}

func (d slowDisk) OpenDir(name string) (vfs.File, error) { return slowed(d.FS.OpenDir(name)) }

func (f slowFile) Sync() error {
	time.Sleep(slowSync)
	return f.File.Sync()
}

func (f slowFile) SyncData() error {
	time.Sleep(slowSync)
	return f.File.SyncData()
}

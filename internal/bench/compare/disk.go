package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/weirmq/weir/internal/bench"
)

const (
	diskName = "disk"

	smallWrite, smallWrites = 128, 201
	largeWrite, largeWrites = 4 << 20, 128
)

// The disk's figures, as a file grows and over blocks that it has already.
var (
	appendSync    = delay("sync after an append")
	overwriteSync = delay("sync in place")
	appendRate    = metric{"bytes/s appended", false, megabytes}
	overwriteRate = metric{"bytes/s in place", false, megabytes}
)

// diskEntry measures the bare disk, on the broker's core, in a row's rounds.
func (s *session) diskEntry(row string) entry {
	return single(row, diskName, appendSync, func(ctx context.Context) outcome {
		a, err := job{Disk: &diskJob{s.rig.dir, s.duration / briefly}}.do(ctx, s.brokerCPU)
		if err != nil {
			return failed(err)
		}
		return outcome{Figures: a.Disk}
	})
}

func (s *session) describeDisk(row string) string {
	cell := func(m metric) string { return m.cell(s.figure(row, diskName, m)) }
	if !s.figure(row, diskName, appendSync).measured {
		return ""
	}
	return fmt.Sprintf("A bare append of %d bytes and its `fdatasync` take %s, or %s on a preallocated file; in synced writes of %d MiB the disk takes %s a second, or %s.",
		smallWrite, cell(appendSync), cell(overwriteSync), largeWrite>>20, cell(appendRate), cell(overwriteRate))
}

// diskBound returns the deliveries a second for which the disk could store just
// the payloads, at the better of its two rates.
func (s *session) diskBound(row string, c bench.Config) figure {
	f := appendRate.better(s.figure(row, diskName, appendRate), s.figure(row, diskName, overwriteRate))
	if f.value /= float64(c.Size); c.Shape != bench.Pairs {
		f.value *= float64(c.Subscribers)
	}
	return f
}

func probeDisk(dir string, limit time.Duration) (map[string]float64, error) {
	small, err := timeWrites(dir, smallWrite, smallWrites, limit)
	if err != nil {
		return nil, err
	}
	large, err := timeWrites(dir, largeWrite, largeWrites, limit)
	if err != nil {
		return nil, err
	}
	speed := func(times []float64) float64 {
		var total float64
		for _, us := range times {
			total += us / 1e6
		}
		return float64(len(times)) * largeWrite / total
	}
	return map[string]float64{
		appendSync.name: median(small[0]), overwriteSync.name: median(small[1]),
		appendRate.name: speed(large[0]), overwriteRate.name: speed(large[1]),
	}, nil
}

// timeWrites returns the microseconds of each write with its sync: as it fills a
// new file, for count writes or until limit, and as it writes that over, past the
// system's cache if the writes are large.
func timeWrites(dir string, size, count int, limit time.Duration) (passes [2][]float64, err error) {
	file, err := os.CreateTemp(dir, "disk-")
	if err != nil {
		return passes, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for pass := range passes {
		for i, end := 0, time.Now().Add(limit); i < count && (i == 0 || time.Now().Before(end)); i++ {
			start := time.Now()
			if _, err := file.WriteAt(data, int64(i*size)); err != nil {
				return passes, err
			}
			if err := syncData(file); err != nil {
				return passes, err
			}
			passes[pass] = append(passes[pass], float64(time.Since(start))/float64(time.Microsecond))
		}
		if count = len(passes[pass]); size == largeWrite {
			bypassCache(file) // such a buffer starts at a page, as that requires
		}
	}
	return passes, nil
}

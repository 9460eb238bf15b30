package redis

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/storage"
)

// DefaultBuckets and MostBuckets are for Options.Buckets.
const (
	DefaultBuckets = 16
	MostBuckets    = 1024
)

const (
	// slots is how many a Redis Cluster has.
	slots      = 16384
	countField = "buckets"
)

type bucket struct {
	boxes, data string
	// writes is the highest count of writes that Redis has confirmed.
	writes atomic.Uint64
	// replicas is how many its primary had when last asked.
	replicas atomic.Int64
}

// newBuckets gives them tags that hash to slots at even distances, so that the
// primaries of a Redis Cluster get even shares. The first has the same tag whatever
// their count. This decides where mailboxes are stored: never change it.
func newBuckets(prefix string, count int) []bucket {
	// A bucket's slot is among a few, which start this far into its share.
	const offset, choices = 4, 8
	buckets := make([]bucket, count)
	for n, left := int64(0), count; left > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		slot := slotOf(tag)
		i := slot * count / slots
		if into := slot - i*slots/count; into >= offset && into < offset+choices && buckets[i].boxes == "" {
			name := prefix + ":{" + tag + "}:"
			buckets[i].boxes, buckets[i].data = name+"boxes", name+"data"
			left--
		}
	}
	return buckets
}

// slotOf is the CRC-16 by which a Redis Cluster places keys.
func slotOf(tag string) int {
	var crc uint16
	for i := range len(tag) {
		crc ^= uint16(tag[i]) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc) % slots
}

func (s *Store) bucketOf(id storage.MailboxID) int {
	return int(crc32.ChecksumIEEE(id[:]) % uint32(len(s.buckets)))
}

// checkCount records how many buckets there are, or fails if Redis knows of
// another count, with which this node would look for mailboxes in the wrong ones.
func (s *Store) checkCount(ctx context.Context) error {
	own, key := strconv.Itoa(len(s.buckets)), s.buckets[0].boxes
	stored := &step{command: "HGET", key: key, args: []string{countField}}
	err := s.run(ctx, stored)
	if err == nil && stored.answer.IsNil() {
		err = s.run(ctx, &step{command: "HSETNX", key: key, args: []string{countField, own}}, stored)
	}
	if err != nil {
		return err
	}
	if count := bytesOf(stored.answer); string(count) != own {
		return fmt.Errorf("this cluster was created with %.8q buckets, not %s, and that cannot change: set buckets as on its other nodes", count, own)
	}
	return nil
}

// checkFormat only reads, so that no bucket is written beside one of a newer format.
// Each script checks its own again.
func (s *Store) checkFormat(ctx context.Context) error {
	steps := make([]*step, len(s.buckets))
	for i := range steps {
		steps[i] = &step{bucket: i, command: "HGET", key: s.buckets[i].boxes, args: []string{totalsField}}
	}
	if err := s.run(ctx, steps...); err != nil {
		return err
	}
	for _, st := range steps {
		if totals := bytesOf(st.answer); len(totals) > 0 && totals[0] > storage.Format {
			return fmt.Errorf("a newer Weir has stored format %d in %q, and this version reads %d: upgrade this node, or choose another cluster name",
				totals[0], st.key, storage.Format)
		}
	}
	return nil
}

// markBuckets checks that each bucket can be written.
func (s *Store) markBuckets(ctx context.Context) error {
	steps := make([]*step, len(s.buckets))
	for i := range steps {
		steps[i] = &step{bucket: i, script: touchScript}
	}
	return s.run(ctx, steps...)
}

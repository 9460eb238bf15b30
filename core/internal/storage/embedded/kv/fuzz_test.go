package kv

import (
	"bytes"
	"testing"

	"github.com/cockroachdb/pebble/v2/record"
)

func FuzzManifest(f *testing.F) {
	f.Add([]byte("an edit"), uint16(0), uint32(4), byte(1))
	f.Add([]byte("one that spans blocks"), uint16(3000), uint32(40_000), byte(0xff))
	f.Fuzz(func(t *testing.T, edit []byte, copies uint16, place uint32, flip byte) {
		findBadRecord(edit)
		if len(edit)*int(copies) > 1<<17 {
			return
		}
		var file bytes.Buffer
		records := record.NewWriter(&file)
		firstEnd, err := records.WriteRecord(bytes.Repeat(edit, int(copies)+1))
		need(t, err)
		for range 2 { // one may be split between blocks
			_, err = records.WriteRecord([]byte("a later edit"))
			need(t, err)
		}
		need(t, records.Close())

		manifest := file.Bytes()
		for _, end := range []int{len(manifest), int(place) % len(manifest)} {
			if at, found := findBadRecord(manifest[:end]); found {
				t.Fatalf("its first %d bytes of %d are taken for damaged at %d", end, len(manifest), at)
			}
		}
		at := int64(place) % firstEnd
		manifest[at] ^= flip
		if _, found := findBadRecord(manifest); found != (flip != 0) {
			t.Fatalf("after byte %d was changed by %#x, found is %v", at, flip, found)
		}
	})
}

package embedded_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	partitionDir = "log/messages/0"
	lossWarning  = "damaged or missing"
	tornWarning  = "torn write"
)

func (r *rig) partition() storage.Partition {
	r.Helper()
	partitions, err := r.Seams.Log.Open(r.Context(), "messages", 1)
	r.must(err)
	return partitions[0]
}

// appendEach gives each record a frame, and returns their offsets.
func (r *rig) appendEach(records ...[]byte) (offsets []uint64) {
	r.Helper()
	for _, record := range records {
		end, err := r.partition().Append(r.Context(), [][]byte{record})
		r.must(err)
		offsets = append(offsets, end-1)
	}
	return offsets
}

// wantLog reads from an offset to the end, and returns the losses on the way.
func (r *rig) wantLog(from uint64, want [][]byte, losses int) (lost []storage.LostError) {
	r.Helper()
	p := r.partition()
	end, err := p.End(r.Context())
	r.must(err)
	var got [][]byte
	for from < end {
		records, next, err := p.Read(r.Context(), from, 1<<20)
		if loss, isLoss := errors.AsType[*storage.LostError](err); isLoss {
			lost, next, err = append(lost, *loss), loss.Next, nil
		}
		r.must(err)
		for _, record := range records {
			got = append(got, record.Data)
		}
		from = next
	}
	if !slices.EqualFunc(got, want, bytes.Equal) || len(lost) != losses {
		r.Fatalf("read %d records and lost %v; want %d records and %d losses", len(got), lost, len(want), losses)
	}
	return lost
}

func (r *rig) segments() []string { return r.find(partitionDir, ".seg") }

func TestTornLastFrameIsRepaired(t *testing.T) {
	t.Parallel()
	r, records := inMemory(t), noises(3, 5000)
	offsets := r.appendEach(records...)
	r.cutPower(0)
	r.damage(r.segments(), records[2][4900:])
	r.open()
	r.wantLog(0, records[:2], 0)
	if next := r.appendEach(records[0])[0]; next <= offsets[2] {
		t.Fatalf("offset %d came after %d", next, offsets[2])
	}
	r.reopen()
	r.wantLog(0, append(records[:2], records[0]), 0)
	r.wantLogged(tornWarning, 1)
	r.wantLogged(lossWarning, 0)
}

func TestDamageIsReportedExactly(t *testing.T) {
	t.Parallel()
	// With the jump, the three segments hold records 0-6, 7-14 and 15-19.
	records := noises(20, 100)
	flip := func(record int) func(*rig) { return func(r *rig) { r.damage(r.segments(), records[record]) } }
	edit := func(change func([]byte) []byte) func(*rig) {
		return func(r *rig) { r.rewrite(r.segments()[1], change) }
	}
	remove := func(segment int) func(*rig) { return func(r *rig) { r.must(r.files.Remove(r.segments()[segment])) } }
	for name, c := range map[string]struct {
		damage      func(*rig)
		first, next int
	}{
		"a frame in the middle":       {flip(9), 9, 10},
		"a segment's last frame":      {flip(6), 6, 7},
		"the last frame before Close": {flip(19), 19, 20},
		"zeroed pages":                {edit(func(data []byte) []byte { clear(data[page : 3*page]); return data }), 8, 10},
		"a wild length":               {edit(func(data []byte) []byte { data[27] = 0xff; return data }), 7, 8},
		"a truncated segment":         {edit(func(data []byte) []byte { return data[:2*page+50] }), 9, 15},
		"a missing segment":           {remove(1), 7, 15},
		"a missing last segment":      {remove(2), 15, 20},
	} {
		t.Run(name, func(t *testing.T) {
			r := inMemory(t)
			offsets := r.appendEach(records...)
			offsets = append(offsets, offsets[19]+1)
			r.close()
			c.damage(r)
			for start := range 2 {
				r.reopen()
				lost := r.wantLog(0, slices.Concat(records[:c.first], records[c.next:]), 1)[0]
				if exact := name != "a missing last segment"; lost.From != offsets[c.first] || lost.Next < offsets[c.next] || exact && lost.Next != offsets[c.next] {
					t.Fatalf("%v; want %d up to %d", &lost, offsets[c.first], offsets[c.next])
				}
				r.wantLogged(lossWarning, start+1)
			}
		})
	}
}

func TestDamageWhileRunningIsReported(t *testing.T) {
	t.Parallel()
	r, records := inMemory(t), noises(20, 100)
	r.appendEach(records...)
	r.reopen()
	r.partition()
	r.damage(r.segments()[:1], records[3])
	r.must(r.files.Remove(r.segments()[1]))
	r.wantLog(0, slices.Concat(records[:3], records[4:7], records[15:]), 2)
}

func TestSegmentsAreRecycledWithoutTheirOldFrames(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	r.appendEach(noise(0, 3*segmentSize))
	offsets := r.appendEach(noises(243, 100)...)
	from := offsets[242] + 1
	// Each further Trim finds nothing to do, as in light traffic, and drops a spare.
	for trims := range 22 {
		r.must(r.partition().Trim(t.Context(), from))
		want := max(5, 24-trims)
		if files, spares := len(r.segments()), len(r.find(partitionDir, ".spare")); files != want+1 || spares != want || r.size(partitionDir) > int64(files)*(segmentSize+page) {
			t.Fatalf("Trim %d left %d files, %d of them spares, in %d bytes", trims, files, spares, r.size(partitionDir))
		}
	}

	records := noises(10, 200)
	r.appendEach(records...)
	if files, spares := len(r.segments()), len(r.find(partitionDir, ".spare")); files != 6 || spares != 4 {
		t.Fatalf("a new segment left %d files, %d of them spares", files, spares)
	}
	r.crash()
	r.wantLog(from, records, 0)
	r.wantLogged("WARN", 0)
}

func TestLongAppendIsSplitAndOutgrowsTheTail(t *testing.T) {
	t.Parallel()
	r, records := inMemory(t), slices.Repeat(noises(7, 3), 10_000)
	_, err := r.partition().Append(t.Context(), records)
	r.must(err)
	r.wantLog(0, records, 0)
	r.crash()
	r.wantLog(0, records, 0)
}

func TestALongFrameIsReadFromItsFileOnce(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	records := noises(40, 1000)
	end, err := r.partition().Append(t.Context(), records)
	r.must(err)
	r.reopen()
	p, from := r.partition(), end-uint64(len(records))
	_, from, err = p.Read(t.Context(), from, 1)
	r.must(err)
	for _, path := range r.segments() {
		r.must(r.files.Remove(path))
	}
	for _, want := range records[1:] {
		var got []storage.Record
		if got, from, err = p.Read(t.Context(), from, 1); err != nil || len(got) != 1 || !bytes.Equal(got[0].Data, want) {
			t.Fatalf("read %d records before offset %d: %v", len(got), from, err)
		}
	}
}

func TestTailIsReadWithoutACopy(t *testing.T) {
	t.Parallel()
	r, record := inMemory(t), noise(0, 100)
	got, _, err := r.partition().Read(t.Context(), r.appendEach(record)[0], 1)
	if err != nil || &got[0].Data[0] != &record[0] {
		t.Fatalf("the record was copied, or not read: %v", err)
	}
}

func TestAppendRecoversFromAFailureAtAnyStep(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	from := r.appendEach(noises(30, 10)...)[29] + 1
	p := r.partition()
	r.must(p.Trim(t.Context(), from))
	records := noises(40, 5000)
	for _, record := range records {
		// Each attempt gets one operation further than the one before.
		for allowed, err := 0, errors.ErrUnsupported; err != nil; allowed++ {
			left := allowed
			r.faults.set(func(op errorfs.Op) error {
				if left--; left < 0 && op.Kind != errorfs.OpFileClose {
					return fullDisk.err
				}
				return nil
			})
			if _, err = p.Append(t.Context(), [][]byte{record}); err != nil && !errors.Is(err, fullDisk.err) {
				t.Fatal(err)
			}
		}
	}
	r.faults.heal()
	r.crash()
	r.wantLog(from, records, 0)
}

func TestPowerCutAtAnyStepOfAnAppend(t *testing.T) {
	t.Parallel()
	r, records := inMemory(t), noises(7, 9000)
	p := r.partition()
	type cut struct {
		files        vfs.FS
		acknowledged int
	}
	var cuts []cut
	for i, record := range records {
		r.faults.set(func(errorfs.Op) error {
			cuts = append(cuts, cut{r.afterPowerCut(60), i})
			return nil
		})
		_, err := p.Append(t.Context(), [][]byte{record})
		r.must(err)
	}
	r.faults.heal()
	for _, c := range cuts {
		r.close()
		r.files = c.files
		r.open()
		end, err := r.partition().End(t.Context())
		r.must(err)
		// Two starts have each jumped 1<<20 offsets.
		if count := int(end - 2<<20); count != c.acknowledged && count != c.acknowledged+1 {
			t.Fatalf("%d records are left of %d", count, c.acknowledged)
		}
		r.wantLog(0, records[:end-2<<20], 0)
	}
}

func TestLogRefusesBadInput(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	_, badName := r.Seams.Log.Open(t.Context(), "../table", 1)
	_, noPartitions := r.Seams.Log.Open(t.Context(), "new", 0)
	_, noRecords := r.partition().Append(t.Context(), nil)
	_, emptyRecord := r.partition().Append(t.Context(), [][]byte{{1}, {}})
	if errs := []error{badName, noPartitions, noRecords, emptyRecord, r.Seams.Log.Remove(t.Context(), "..")}; slices.Contains(errs, nil) {
		t.Fatalf("got %v", errs)
	}
}

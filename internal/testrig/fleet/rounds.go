package fleet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"
)

// Rounds runs round with a new seed, which names its subtest. If SOAK_TIME is
// set, to 10m say, it goes on with further seeds for that long. SOAK_SEED
// chooses the first.
func Rounds(t *testing.T, round func(t *testing.T, seed uint64)) {
	t.Helper()
	soak, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK_TIME"), "0"))
	if err != nil {
		t.Fatalf("SOAK_TIME: %v", err)
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(rand.Uint32())), 10, 64)
	if err != nil {
		t.Fatalf("SOAK_SEED: %v", err)
	}
	for end := time.Now().Add(soak); ; seed++ {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { round(t, seed) }) || !time.Now().Before(end) {
			return
		}
	}
}

// Life is how long a broker serves: for a Time, and on a slow machine further,
// until it has acknowledged some Messages and has been sent more.
type Life struct {
	Time     time.Duration
	Messages int
}

// Lives returns one set of them in random order, under four seconds in all.
func Lives(random *rand.Rand) (lives []Life) {
	for _, kind := range []struct {
		count, messages int
		least, spread   time.Duration
	}{
		{3, 0, 0, 40 * time.Millisecond},                        // while sessions resume
		{4, 200, 20 * time.Millisecond, 400 * time.Millisecond}, // before the first checkpoint
		{1, 200, 960 * time.Millisecond, 90 * time.Millisecond}, // in the middle of it
		{1, 200, 1100 * time.Millisecond, time.Second},
	} {
		for range kind.count {
			lives = append(lives, Life{kind.least + time.Duration(random.Int64N(int64(kind.spread))), kind.messages})
		}
	}
	random.Shuffle(len(lives), func(i, j int) { lives[i], lives[j] = lives[j], lives[i] })
	return lives
}

// Cover repeats crash, which includes a Load before it, while the run proves too
// little: a fixed schedule leaves it to chance whom its crashes hit.
func (f *Fleet) Cover(crash func()) {
	const mostExtras = 10
	for range mostExtras {
		coverage := Check(f.snapshot()).Coverage
		coverage.OwedRetained++ // the auditor is yet to come
		if coverage.Sufficient() == nil || f.ctx.Err() != nil {
			return
		}
		crash()
	}
}

// Verify finishes the run. It fails the test if a guarantee was broken, or if
// the run gave one no chance to be.
func (f *Fleet) Verify(t testing.TB) {
	t.Helper()
	report, err := f.Finish()
	if err != nil {
		t.Error(err)
	}
	if len(report.Violations) > 0 {
		t.Error(report)
	}
	if t.Failed() {
		return
	}
	t.Logf("%+v", report.Coverage)
	if err := report.Coverage.Sufficient(); err != nil {
		t.Error(err)
	}
}

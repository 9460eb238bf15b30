package timeline

import (
	"bytes"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

// Whatever was recorded, the stamps lead to today's date, and a restart at once changes nothing.
func FuzzRecord(f *testing.F) {
	now := time.Unix(1_800_000_000, 0)
	f.Add(New(now).Record())
	jumped, _, _ := Resume(New(now.Add(time.Hour)).Record(), now)
	f.Add(jumped.Record())
	f.Fuzz(func(t *testing.T, record []byte) {
		var l *Line
		var err error
		if fuzzing.Frugal(t, len(record), func() { l, _, err = Resume(record, now) }); err != nil {
			return
		}
		if date := l.Stamp(now) + l.state.Load().ahead(); date != now.UnixMilli() {
			t.Errorf("the date is %d", date)
		}
		if again, jump, err := Resume(l.Record(), now); err != nil || jump != 0 || !bytes.Equal(again.Record(), l.Record()) {
			t.Errorf("%q resumes with a jump of %v, %v", l.Record(), jump, err)
		}
	})
}

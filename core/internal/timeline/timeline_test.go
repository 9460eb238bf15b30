package timeline

import (
	"errors"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const day = 24 * time.Hour

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func resume(t *testing.T, l *Line, now time.Time) *Line {
	t.Helper()
	l, _, err := Resume(l.Record(), now)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestDowntimeCountsOnlyIfItCanBeBelieved(t *testing.T) {
	for down, want := range map[time.Duration]time.Duration{
		0: 0, 180 * day: 180 * day, -time.Second: -time.Second,
		181 * day: unrecorded, -time.Minute: unrecorded, time.Unix(0, 0).Sub(noon): unrecorded,
	} {
		now := noon.Add(down)
		l := resume(t, New(noon), now)
		if got := time.UnixMilli(l.Stamp(now)).Sub(noon); got != want {
			t.Errorf("of %v, %v counted, want %v", down, got, want)
		}
		if l.Date(l.Stamp(now)) != now.UnixMilli() || l.Date(noon.UnixMilli()) != noon.UnixMilli() {
			t.Errorf("after %v, stamps have lost their dates", down)
		}
	}
}

func TestFirstFindsADateInAnyEra(t *testing.T) {
	l := New(noon)
	for _, boot := range []time.Time{time.Unix(30, 0), noon.Add(day)} {
		l = resume(t, l, boot)
		l.Follow(boot.Add(time.Hour))
	}
	corrected := noon.Add(time.Hour + 2*unrecorded)
	for date, want := range map[time.Time]time.Time{
		noon.Add(-day): noon.Add(-day), noon.Add(day / 2): corrected, noon.Add(day + time.Minute): corrected.Add(time.Minute),
	} {
		if got := time.UnixMilli(l.First(date.UnixMilli())); !got.Equal(want) {
			t.Errorf("%v begins at the stamp %v, want %v", date, got, want)
		}
	}
}

func TestARecordIsBoundedAndChecked(t *testing.T) {
	l := New(noon)
	for i := range 2 * mostEras {
		l = resume(t, l, time.Unix(int64(i%2), 0).Add(-time.Duration(i)*time.Minute))
	}
	if got := len(l.state.Load().eras); got != mostEras {
		t.Errorf("%d eras are kept", got)
	}
	record := New(noon).Record()
	for _, bad := range [][]byte{record[:len(record)-1], append([]byte{recordVersion + 1}, record[1:]...)} {
		if _, _, err := Resume(bad, noon); !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("%x gave %v", bad, err)
		}
	}
}

package redis

import (
	"strings"
	"testing"

	rig "github.com/weirmq/weir/internal/testrig/redis"
)

func TestBucketsSpreadEvenlyAndTheFirstIsAlwaysTheSame(t *testing.T) {
	if got := slotOf("123456789"); got != 0x31c3 { // the example in Redis's specification
		t.Fatalf("got slot %#x", got)
	}
	for _, count := range []int{1, 7, DefaultBuckets, 100, MostBuckets} {
		buckets := newBuckets("p", count)
		if got, want := buckets[0].boxes, newBuckets("p", 1)[0].boxes; got != want {
			t.Errorf("the first of %d is %q, want %q", count, got, want)
		}
		for i := range buckets {
			tag := strings.TrimSuffix(strings.TrimPrefix(buckets[i].boxes, "p:{"), "}:boxes")
			if slot := slotOf(tag); slot*count/slots != i {
				t.Errorf("bucket %d of %d is in slot %d", i, count, slot)
			}
		}
	}
}

func TestTheCountOfBucketsCannotChange(t *testing.T) {
	t.Parallel()
	o := at(rig.Shared(t))
	o.Buckets = 100
	first, m := open(t, o), newMailbox()
	add(t, first, m, newEntries(1, 2, 10))
	wantEntries(t, open(t, o), m, 0, 2)
	check(t, first.Delete(t.Context(), m))

	o.Buckets = 0
	_, err := Open(t.Context(), hasty(o))
	wantError(t, err, `created with "100" buckets, not 16`)
}

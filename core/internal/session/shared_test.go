package session

import (
	"testing"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

func TestOnlyTheOldestFormerSeatsAreForgotten(t *testing.T) {
	c := &Conn{session: &Session{routes: make([]*dispatch.Route, 1)}}
	for i := range byte(maxFormerSeats + 2) {
		c.out.putSeat(storage.MailboxID{i}, &seat{taken: 1, gone: i > 0})
	}
	c.trimSeats()
	if seats := c.out.seats; len(seats) != maxFormerSeats+1 || seats[storage.MailboxID{1}] != nil {
		t.Errorf("%d seats are left, and the oldest former one is %v", len(seats), seats[storage.MailboxID{1}])
	}
}

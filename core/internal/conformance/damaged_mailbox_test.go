package conformance

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// Isolated, Once: a client whose mailbox cannot be saved is sent nothing that counts
// on that, and holds up nobody who shares its shard.
func TestDamagedMailboxCostsOnlyItsClient(t *testing.T) {
	b := start(t)
	unlucky := b.subscriber(v5, application.id, "a", 2, persistent)
	var others []*client
	for i := range 12 {
		others = append(others, b.subscriber(v5, fmt.Sprint("other-", i), "a", 2, persistent))
	}
	b.store.shut(damagedStreams)
	b.publisher().Publish(message("a", "first", 2))
	unlucky.ExpectDisconnect(codec.UnspecifiedError)
	unlucky.expectCause(control.StorageFailed)
	for _, c := range others {
		c.expect(message("a", "first", 2))
	}

	b.change(control.SessionChange{ClientID: application.id, Action: control.DeleteSession})
	b.store.open()
	anew := b.subscriber(v5, application.id, "a", 2, persistent)
	b.publisher().Publish(message("a", "second", 2))
	anew.expect(message("a", "second", 2))
}

// Delivered: a QoS 2 loan that its member could not save was never sent, and goes to another.
func TestDamagedMemberGivesItsLoanBack(t *testing.T) {
	b := start(t)
	other := b.subscriber(v5, "other", jobs, 2, persistent) // as the founder, it keeps the group's backlog from being a stream
	unlucky := b.subscriber(v5, application.id, jobs, 2, persistent)
	other.disconnect()
	publisher := b.publisher()
	publisher.Publish(message("jobs", "0", 2))
	unlucky.take(message("jobs", "0", 2))

	b.store.shut(damagedStreams)
	publisher.Publish(message("jobs", "1", 2))
	unlucky.ExpectDisconnect(codec.UnspecifiedError)
	other = b.resume(v5, "other")
	other.expect(message("jobs", "1", 2))
	other.expectQuiet()
}

// A group whose backlog is damaged ends when its members unsubscribe, so they must be able to.
func TestMemberCanLeaveADamagedGroup(t *testing.T) {
	b := start(t)
	b.subscriber(v5, application.id, jobs, 2, persistent).disconnect()
	member := b.subscriber(v5, "member", jobs, 2, persistent)
	b.store.shut(damagedStreams)
	expectReasons(t, member.Unsubscribe(jobs), codec.Success)
}

// Delivered: a message that a mailbox cannot take is not skipped, so the operator must be told whose it is.
func TestMailboxThatHoldsUpAPartitionIsNamed(t *testing.T) {
	b := start(t)
	before := b.subscriber(v5, "before", "a", 2, persistent)
	b.subscriber(v5, application.id, "a", 2, persistent).disconnect()
	after := b.subscriber(v5, "after", "a", 2, persistent)
	publisher := b.publisher()
	b.store.shut(ruinedStreams)
	publisher.Publish(message("a", "first", 1))
	b.await("its session is named", func() bool { return b.logged.has("owner=" + application.id) })

	b.change(control.SessionChange{ClientID: application.id, Action: control.DeleteSession})
	b.store.open()
	publisher.Publish(message("a", "second", 1))
	for _, c := range []*client{before, after} {
		c.expect(message("a", "first", 1), message("a", "second", 1))
		if b.logged.has("owner=" + c.id) {
			t.Errorf("%s is blamed too", c.id)
		}
	}
}

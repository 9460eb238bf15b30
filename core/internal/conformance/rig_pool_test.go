package conformance

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// pool reads for several clients at once, for when any of them may get the next
// message. It completes each PUBREL. They are of no other use afterwards.
type pool struct {
	b        *broker
	arrivals chan arrival
}

type arrival struct {
	member  *client
	message *codec.Publish
	err     error
}

func (b *broker) pool(members ...*client) *pool {
	p := &pool{b, make(chan arrival)}
	for _, member := range members {
		go func() {
			for {
				packet, err := member.Read()
				if release, ok := packet.(*codec.Ack); ok && release.Kind == codec.TypePubrel {
					if err = member.Write(ack(codec.TypePubcomp, release.PacketID)); err == nil {
						continue
					}
				}
				message, ok := packet.(*codec.Publish)
				if err == nil && !ok {
					err = fmt.Errorf("got %s", wire.Describe(packet))
				}
				select {
				case p.arrivals <- arrival{member, message, err}:
				case <-b.t.Context().Done():
					return
				}
			}
		}()
	}
	return p
}

// take returns the next message that any member gets.
func (p *pool) take() (*client, *codec.Publish) {
	p.b.t.Helper()
	a := <-p.arrivals
	p.b.must("receive as "+a.member.id, a.err)
	return a.member, a.message
}

// next is take with an acknowledgement.
func (p *pool) next() (*client, *codec.Publish) {
	p.b.t.Helper()
	member, message := p.take()
	member.Acknowledge(message)
	return member, message
}

// expectEachOnce requires the members between them to get a series once, and
// returns how many each got.
func (p *pool) expectEachOnce(first, end int) map[*client]int {
	p.b.t.Helper()
	shares, seen := map[*client]int{}, map[int]bool{}
	for range end - first {
		member, message := p.next()
		n := numberOf(p.b.t, message)
		if n < first || n >= end || seen[n] {
			p.b.t.Fatalf("%q got %s, which is out of place or a second copy", member.id, wire.Describe(message))
		}
		seen[n] = true
		shares[member]++
	}
	return shares
}

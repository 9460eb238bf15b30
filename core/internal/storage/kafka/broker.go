package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/flow"
)

const (
	maxIdleConns = 32
	// maxIdleTime is below that of Kafka and of common load balancers.
	maxIdleTime = 3 * time.Minute
	// maxAge is there because sarama keeps the names of metrics for every topic that
	// a connection has ever named, and streams come and go.
	maxAge = 10 * time.Minute
)

// broker is one Kafka server, with the connections to it.
type broker struct {
	cluster *cluster
	address string
	// absent is set while the other brokers do not count it among them.
	absent atomic.Bool

	offsets flow.Convoy[*partition, *sarama.OffsetResponse]
	// prompt takes the small writes that must not queue behind those of bulk.
	prompt, bulk flow.Convoy[parcel, *sarama.ProduceResponse]
	// polls never queue, as one may wait for seconds.
	polls flow.Convoy[wish, *sarama.FetchResponse]
	// reads has a slot for each fetch of records that are known to be there.
	reads chan struct{}

	mu     sync.Mutex
	conns  map[*conn]struct{}
	idle   []*conn
	closed bool
}

func newBroker(c *cluster, address string) *broker {
	b := &broker{cluster: c, address: address, conns: map[*conn]struct{}{}, reads: make(chan struct{}, 16)}
	b.offsets.Lanes, b.offsets.Send = 1, b.listEnds
	b.prompt.Lanes, b.prompt.Fits = 2, parcelFits
	b.prompt.Send = func(parcels []parcel) (*sarama.ProduceResponse, error) { return b.produce(parcels, false) }
	b.bulk.Lanes, b.bulk.Fits = 4, parcelFits
	b.bulk.Send = func(parcels []parcel) (*sarama.ProduceResponse, error) { return b.produce(parcels, true) }
	b.polls.Lanes, b.polls.Fits, b.polls.Send = math.MaxInt, wishFits, b.poll
	return b
}

// call lends request a connection, which is not used again after an error.
func call[A any](ctx context.Context, b *broker, request func(*conn) (A, error)) (answer A, err error) {
	c, err := b.take(ctx)
	if err == nil {
		keep := context.AfterFunc(ctx, c.abort)
		answer, err = request(c)
		b.release(c, keep() && err == nil)
	}
	if err == nil {
		return answer, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if ctx.Err() == nil || errors.Is(err, errNoAnswer) {
		b.distrust(errors.Is(err, errNoAnswer))
	}
	return answer, fmt.Errorf("broker %q: %w", b.address, err)
}

func (b *broker) take(ctx context.Context) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c := b.takeIdle(); c != nil {
		return c, nil
	}
	c, err := dial(ctx, b.address, b.cluster.s.options.TLS, *b.cluster.config)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		c.abort()
		return nil, errClosed
	}
	b.conns[c] = struct{}{}
	return c, nil
}

func (b *broker) takeIdle() (c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.idle) > 0 && time.Since(b.idle[0].idleSince) > maxIdleTime {
		b.drop(b.idle[0])
		b.idle = b.idle[1:]
	}
	if last := len(b.idle) - 1; last >= 0 {
		c, b.idle = b.idle[last], b.idle[:last]
	}
	return c
}

func (b *broker) release(c *conn, sound bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, live := b.conns[c]; !live || !sound || len(b.idle) == maxIdleConns || time.Since(c.dialedAt) > maxAge {
		b.drop(c)
		return
	}
	c.polling, c.idleSince = false, time.Now()
	b.idle = append(b.idle, c)
}

func (b *broker) markPolling(c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.polling = true
}

// distrust closes the idle connections, which share the fate of one that failed.
// If the broker has gone silent it ends the long polls too, which cannot tell.
func (b *broker) distrust(silent bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.conns {
		if silent && c.polling {
			b.drop(c)
		}
	}
	for _, c := range b.idle {
		b.drop(c)
	}
	b.idle = nil
}

func (b *broker) drop(c *conn) {
	delete(b.conns, c)
	_ = c.socket.Close()
	go c.abort() // it waits for the request to notice
}

func (b *broker) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.conns {
		b.drop(c)
	}
	b.idle, b.closed = nil, true
}

// part is what one partition adds to a request that several share.
type part interface {
	share() (of *partition, bytes int)
}

// fits keeps a request within mostBytes, and to one part for each partition.
func fits[P part](others []P, next P, mostBytes int) bool {
	of, total := next.share()
	for _, other := range others {
		taken, bytes := other.share()
		if taken.sameAs(of) {
			return false
		}
		total += bytes
	}
	return total <= mostBytes
}

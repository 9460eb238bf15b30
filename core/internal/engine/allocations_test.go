package engine

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/transport"
)

// frugalClient allocates nothing for a message, so that all that is counted is the broker's.
type frugalClient struct {
	net.Conn
	t       *testing.T
	in      *bufio.Reader
	out     []byte
	version codec.Version
}

func (c *frugalClient) must(err error) {
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *frugalClient) flush() {
	_, err := c.Write(c.out)
	c.must(err)
	c.out = c.out[:0]
}

// expect reads so many packets of a type, and queues their acknowledgements.
func (c *frugalClient) expect(count int, kind codec.Type) {
	for range count {
		head, err := c.in.Peek(2) // every packet here is shorter than 128 bytes
		c.must(err)
		data, err := c.in.Peek(2 + int(head[1]))
		c.must(err)
		frame, size, err := codec.Split(data, len(data))
		if c.must(err); frame.Type() != kind {
			c.t.Fatalf("got %v, want %v", frame.Type(), kind)
		}
		var p codec.Publish
		if kind == codec.TypePublish {
			c.must(p.Decode(frame, c.version))
		}
		if p.QoS > 0 {
			c.out = (&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID}).Append(c.out, c.version)
		}
		_, _ = c.in.Discard(size)
	}
}

func connectFrugally(t *testing.T, e *Engine, connect codec.Connect) *frugalClient {
	c := &frugalClient{t: t, version: connect.Version}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	defer listener.Close()
	c.Conn, err = net.Dial("tcp", listener.Addr().String())
	c.must(err)
	t.Cleanup(func() { _ = c.Close() })
	deadline := time.Now().Add(time.Minute)
	c.must(c.SetDeadline(deadline))
	c.in, c.out = bufio.NewReader(c.Conn), connect.Append(nil, c.version)
	c.flush()
	accepted, err := listener.Accept()
	c.must(err)
	e.Admit()
	e.Handle(transport.Accepted{Conn: accepted, Peer: transport.Peer{Listener: "plain"}, Deadline: deadline})
	c.expect(1, codec.TypeConnack)
	return c
}

func startLoneNode(t *testing.T) *Engine {
	stored, err := embedded.Open(embedded.Options{Dir: "data", FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stored.Close() })
	gate := access.NewGate(access.Config{Listeners: map[string]access.Policy{"plain": {Anonymous: true}}}, nil)
	e, err := Start(t.Context(), Config{Seams: stored.Seams(), Gate: gate, Shards: 2, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Abort)
	return e
}

// A batch has a few allocations, and a message none.
func TestAMessageAllocatesNothing(t *testing.T) {
	const (
		batch, rounds = 1000, 3
		most          = 0.05
	)
	properties := codec.Properties{}.AddNumber(codec.PropMessageExpiry, 600).AddUser("unit", "K")
	for name, c := range map[string]struct {
		message             codec.Publish
		version             codec.Version
		subscribers, topics int
		clean               bool
	}{
		"QoS 0":           {codec.Publish{}, codec.V311, 1, 1, true},
		"QoS 0 to many":   {codec.Publish{}, codec.V311, 4, 1, true},
		"QoS 1":           {codec.Publish{QoS: 1}, codec.V311, 1, 1, false},
		"QoS 1 to many":   {codec.Publish{QoS: 1}, codec.V311, 4, 1, false},
		"clean session":   {codec.Publish{QoS: 1}, codec.V311, 1, 1, true},
		"many topics":     {codec.Publish{QoS: 1}, codec.V311, 1, batch, false},
		"with properties": {codec.Publish{QoS: 1, Properties: properties}, codec.V5, 1, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := startLoneNode(t)
			if e.shardOf("a") == e.shardOf("e") {
				t.Fatal("the subscribers no longer cover both shards")
			}
			var subscribers []*frugalClient
			for i := range c.subscribers {
				connect := codec.Connect{Version: c.version, ClientID: string(rune('a' + 2*i)), CleanStart: c.clean}
				connect.Properties = connect.Properties.AddNumber(codec.PropSessionExpiry, 600)
				s := connectFrugally(t, e, connect)
				s.out = (&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "t/+", QoS: 1}}}).Append(s.out, c.version)
				s.flush()
				s.expect(1, codec.TypeSuback)
				subscribers = append(subscribers, s)
			}
			publisher := connectFrugally(t, e, codec.Connect{Version: c.version, ClientID: "p", CleanStart: true})
			var messages []byte
			for i := range batch {
				m := c.message
				m.Topic, m.PacketID, m.Payload = fmt.Append(nil, "t/", i%c.topics), uint16(i+1), []byte("21.5")
				messages = m.Append(messages, c.version)
			}
			round := func() {
				publisher.out = messages
				publisher.flush()
				publisher.expect(batch*int(c.message.QoS), codec.TypePuback)
				for _, s := range subscribers {
					s.expect(batch, codec.TypePublish)
					s.flush()
				}
			}
			// Tries are short, so that on a slow machine too some fall between two checkpoints.
			least := float64(batch)
			for try := 0; try < 100 && least > most; try++ {
				var before, after runtime.MemStats
				round()
				runtime.ReadMemStats(&before)
				for range rounds {
					round()
				}
				runtime.ReadMemStats(&after)
				least = min(least, float64(after.Mallocs-before.Mallocs)/(batch*rounds))
			}
			if t.Logf("%.3f allocations a message", least); least > most {
				t.Errorf("want at most %v", most)
			}
		})
	}
}

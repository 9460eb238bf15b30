package link

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"
)

// peer is a Link on a running Loop, and the other end of its socket.
type peer struct {
	*net.TCPConn
	loop     *Loop
	link     *Link
	receive  func([]byte) int
	drained  chan struct{}
	lost     chan error
	released chan struct{}
}

func (p *peer) Receive(data []byte) int { return p.receive(data) }
func (p *peer) Drained()                { p.drained <- struct{}{} }
func (p *peer) Lost(err error)          { p.lost <- err }

func (p *peer) onLoop(f func()) {
	done := make(chan struct{})
	p.loop.Post(func() { f(); close(done) })
	<-done
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("it did not happen")
		panic("unreachable")
	}
}

// onBothPorts runs a test on this system's own port and on a pump.
func onBothPorts(t *testing.T, test func(*testing.T, *peer)) {
	for name, port := range map[string]func(net.Conn) Port{
		"native": NewPort,
		"pump":   func(c net.Conn) Port { return newPump(c) },
	} {
		t.Run(name, func(t *testing.T) {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			p := &peer{
				TCPConn: must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn), loop: NewLoop(),
				drained: make(chan struct{}, 100), lost: make(chan error, 1), released: make(chan struct{}),
			}
			defer p.Close()
			_ = p.SetDeadline(time.Now().Add(30 * time.Second))
			p.receive = func(data []byte) int { return len(data) }
			open := func(k *Link) Handler { p.link = k; return p }
			p.loop.Add(port(must(listener.Accept())), nil, open, func() { close(p.released) })

			stop := false
			go func() {
				defer p.loop.Close()
				for !stop {
					if !p.loop.Busy() {
						p.loop.Wait(nil)
					}
					p.loop.Gather()
					p.loop.RunPosted()
					p.loop.Read()
					p.loop.Flush()
				}
			}()
			test(t, p)
			p.loop.Post(func() { stop = true })
			await(t, p.released)
		})
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestInputArrivesWholeThroughPausesAndLongPackets(t *testing.T) {
	onBothPorts(t, func(t *testing.T, p *peer) {
		sizes := []int{1, 100, scratchSize / 2, 7, 3 << 20, 1, scratchSize + 1, 2}
		var got []byte
		total := 0
		for _, size := range sizes {
			total += size
		}
		p.onLoop(func() {
			p.receive = func(data []byte) int {
				size := sizes[0]
				if len(data) < size {
					return 0
				}
				got, sizes = append(got, data[:size]...), sizes[1:]
				p.link.Pause(true)
				p.loop.Post(func() { p.link.Pause(false) })
				return size
			}
		})
		sent := noise(total)
		must(p.Write(sent))
		_ = p.CloseWrite()
		if err := await(t, p.lost); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%d of %d bytes arrived before the end: %v", len(got), len(sent), err)
		}
	})
}

func TestAPeerThatDoesNotReadFillsTheLinkAndThenDrainsIt(t *testing.T) {
	onBothPorts(t, func(t *testing.T, p *peer) {
		var sent []byte
		block := noise(20_000)
		p.onLoop(func() {
			for i := 0; !p.link.Full() && i < 100_000; i++ {
				p.link.Queue(append(p.link.Buffer(), block[:i%300]...))
				p.link.Share(block)
				sent = append(append(sent, block[:i%300]...), block...)
			}
			if !p.link.Full() {
				t.Error("it never fills")
			}
		})
		got := make([]byte, len(sent))
		if must(io.ReadFull(p, got)); !bytes.Equal(got, sent) {
			t.Error("the bytes differ")
		}
		await(t, p.drained)
		p.onLoop(func() {
			if k := p.link; k.tail != nil || k.chunks != nil || k.rest != nil {
				t.Error("an idle link holds a buffer")
			}
		})
	})
}

func TestAPeerThatHasEndedItsInputStillGetsTheAnswer(t *testing.T) {
	onBothPorts(t, func(t *testing.T, p *peer) {
		answer := noise(pumpBytes / 2)
		p.onLoop(func() {
			p.receive = func(data []byte) int {
				p.link.Share(answer)
				return len(data)
			}
		})
		must(p.Write([]byte{1}))
		_ = p.CloseWrite()
		if got := must(io.ReadAll(p)); !bytes.Equal(got, answer) {
			t.Errorf("got %d of %d bytes", len(got), len(answer))
		}
	})
}

func TestCloseSendsTheLastBytesAndDoesNotWaitForThePeer(t *testing.T) {
	onBothPorts(t, func(t *testing.T, p *peer) {
		p.onLoop(func() {
			p.link.Queue(append(p.link.Buffer(), "goodbye"...))
			p.link.Close()
		})
		if got := must(io.ReadAll(p)); string(got) != "goodbye" {
			t.Errorf("got %q", got)
		}
		await(t, p.released)
		if len(p.lost) > 0 {
			t.Error("a closed link reports a loss")
		}
	})
}

// Package transport accepts connections over TCP, TLS, WebSocket and secure
// WebSocket, each optionally behind the PROXY protocol, and hands them over as
// plain byte streams. It knows nothing of MQTT packets.
package transport

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/link"
)

const (
	firstAcceptPause   = 5 * time.Millisecond
	longestAcceptPause = 250 * time.Millisecond
	acceptLogInterval  = 10 * time.Second
)

// Peer is what is known of the other end before it speaks MQTT.
type Peer struct {
	Listener string
	// Remote comes from the PROXY header, if a trusted proxy sent one.
	Remote netip.AddrPort
	// Chain is the verified client certificate and its issuers, leaf first.
	Chain []*x509.Certificate
	// ServerName is the name asked for in the TLS handshake.
	ServerName string
}

// Accepted is a connection that is ready for its first MQTT packet.
type Accepted struct {
	// Conn is the socket itself for type tcp, also behind a proxy. It has no
	// deadline set, takes one reader and one writer at once, and its Close never
	// blocks. On other types, treat a deadline that has passed in mid-call as the
	// end of the connection.
	Conn net.Conn
	// Buffered has been read already, and comes before Conn's bytes.
	Buffered []byte
	Peer     Peer
	// Deadline is the time of the accept plus the listener's time-out.
	Deadline time.Time
	// Excess, if set, is why the Throttle wants the client refused.
	Excess error
}

// Handler takes a listener's connections. Each Admit that returns true is
// followed by one call of Abandon or Handle.
type Handler interface {
	// Admit is called right after accept; false closes the socket at once.
	Admit() bool
	// Abandon reports a socket that ended before Handle. err is nil for a health
	// check or a plain HTTP request.
	Abandon(peer Peer, err error)
	// Handle runs on the connection's own goroutine and owns Conn, which
	// outlives the call. It may begin just after Serve has returned.
	Handle(Accepted)
}

// Adopter is a Handler that can take a plain socket with no goroutine.
type Adopter interface {
	Handler
	// Adopt is offered an admitted socket whose first bytes are in a.Buffered, and
	// has no a.Conn. It must not block. If it returns true it owns the socket, and
	// neither Handle nor Abandon follows.
	Adopt(socket link.Port, a Accepted) bool
}

// Listener is a bound address.
type Listener struct {
	config   Config
	timeout  time.Duration
	log      *slog.Logger
	socket   net.Listener
	bare     *bareAcceptor // nil unless sockets can be adopted
	tls      *reloader     // nil without TLS
	upgrader *upgrader     // nil without WebSocket
	accepts  *rate.Limiter // nil without a rate
}

// Listen checks c and binds its address. timeout bounds the PROXY header, the
// TLS handshake and the HTTP upgrade together. Errors are *FieldError.
func Listen(c Config, timeout time.Duration, log *slog.Logger) (*Listener, error) {
	if err := c.checkSettings(); err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.Default()
	}
	l := &Listener{config: c, timeout: timeout, log: log.With("listener", c.Name)}
	if c.Throttle.perListener > 0 {
		l.accepts = perSecond(c.Throttle.perListener)
	}
	var err error
	if c.secure() {
		if l.tls, err = newReloader(c, l.log); err != nil {
			return nil, err
		}
	}
	// Sockets inherit the system's TCP keep-alive from the listener. Go's own
	// costs four system calls on each accept, and wakes idle radios every 15 s.
	binder := net.ListenConfig{KeepAlive: -1, Control: setInheritedOptions}
	binder.SetMultipathTCP(false)
	if l.socket, err = binder.Listen(context.Background(), "tcp", c.Address); err != nil {
		return nil, &FieldError{"address", err}
	}
	if c.Type == "tcp" && !c.ProxyProtocol {
		if l.bare, err = newBareAcceptor(l.socket.(*net.TCPListener)); err != nil {
			return nil, &FieldError{"address", errors.Join(err, l.Close())}
		}
	}
	if c.webSocket() {
		l.upgrader = newUpgrader(c, addrPort(l.Addr()).Addr().IsLoopback())
	}
	return l, nil
}

// Addr is the bound address.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Reload rereads the TLS files now. After an error the old ones stay in use.
func (l *Listener) Reload() error {
	if l.tls == nil {
		return nil
	}
	return l.tls.reload()
}

// Close releases the address and ends Serve. It may be called again.
func (l *Listener) Close() error {
	l.bare.close()
	if err := l.socket.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Serve accepts connections until ctx ends or Close is called. It then closes
// the listener and the sockets still in a handshake, but not those handed over.
func (l *Listener) Serve(ctx context.Context, h Handler) error {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	var closeErr error
	work.Go(func() {
		<-ctx.Done()
		closeErr = l.Close()
	})
	if l.tls != nil {
		work.Go(func() { l.tls.watch(ctx) })
	}
	begin := func(a Accepted, t turn) { l.begin(ctx, a, t, h, &work) }
	if adopter, adopts := h.(Adopter); adopts && l.bare != nil {
		l.bare.awaitFirstBytes()
		l.acceptAll(ctx, func() error { return l.acceptBare(ctx, adopter, begin) })
	} else {
		l.acceptAll(ctx, func() error { return l.accept(ctx, h, begin) })
	}
	cancel()
	work.Wait()
	return closeErr
}

// acceptAll outlasts every error but the listener's own end: descriptors and
// buffers come back when other connections close.
func (l *Listener) acceptAll(ctx context.Context, accept func() error) {
	pause := firstAcceptPause
	var logged time.Time
	for {
		err := accept()
		if err == nil {
			pause = firstAcceptPause
			// Meanwhile the others wait in the system's queue, where they cost nothing.
			paid, _ := l.config.Ration.Take(ctx) // it fails only when the listener stops
			paid.End(connectionCost)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if time.Since(logged) >= acceptLogInterval {
			logged = time.Now()
			l.log.Warn("cannot accept connections; retrying", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			pause = min(2*pause, longestAcceptPause)
		}
	}
}

func (l *Listener) accept(ctx context.Context, h Handler, begin func(Accepted, turn)) error {
	socket, err := l.socket.Accept()
	if err != nil {
		return err
	}
	if accepted, t, ok := l.admit(ctx, addrPort(socket.RemoteAddr()), h); ok {
		accepted.Conn = socket
		begin(accepted, t)
	} else {
		_ = socket.Close()
	}
	return nil
}

// admit returns an Accepted that lacks its Conn.
func (l *Listener) admit(ctx context.Context, remote netip.AddrPort, h Handler) (a Accepted, t turn, ok bool) {
	t = l.acceptTurn(ctx, remote.Addr())
	return Accepted{Peer: Peer{Listener: l.config.Name, Remote: remote}, Deadline: time.Now().Add(l.timeout)}, t, h.Admit()
}

func (l *Listener) begin(ctx context.Context, accepted Accepted, t turn, h Handler, handshakes *sync.WaitGroup) {
	if l.tls == nil && l.upgrader == nil && !l.config.expectsProxyHeader(accepted.Peer.Remote.Addr()) && t == (turn{}) {
		go h.Handle(accepted)
		return
	}
	handshakes.Add(1)
	go l.establish(ctx, accepted, t, h, handshakes.Done)
}

func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	both := tcp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

func setInheritedOptions(_, _ string, socket syscall.RawConn) error {
	var setErr error
	err := socket.Control(func(fd uintptr) {
		setErr = errors.Join(enable(fd, syscall.SOL_SOCKET, syscall.SO_KEEPALIVE), enable(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY))
	})
	return errors.Join(err, setErr)
}

package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// openingSize holds a PROXY header with a usual CONNECT behind it.
const openingSize = 512

// errProbe ends a handshake that was a health check or a plain HTTP request.
var errProbe = errors.New("not an MQTT client")

// establish runs the handshake and hands the connection over. It calls done
// once the socket is no longer the listener's to close.
func (l *Listener) establish(ctx context.Context, accepted Accepted, t turn, h Handler, done func()) {
	socket := accepted.Conn
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	err := l.handshake(ctx, &accepted, t)
	if !keep() {
		err = fmt.Errorf("the listener stopped during the handshake: %w", net.ErrClosed)
	}
	if err == nil {
		done()
		h.Handle(accepted)
		return
	}
	_ = socket.Close()
	if errors.Is(err, errProbe) {
		err = nil
	}
	h.Abandon(accepted.Peer, err)
	done()
}

// handshake replaces a.Conn by the layers above it, and completes a.Peer.
func (l *Listener) handshake(ctx context.Context, a *Accepted, t turn) error {
	socket := a.Conn
	if err := socket.SetDeadline(a.Deadline); err != nil {
		return err
	}
	proxied := l.config.expectsProxyHeader(a.Peer.Remote.Addr())
	opening, err := l.readOpening(socket, &a.Peer)
	if err != nil {
		return err
	}
	if proxied && t.excess == nil {
		t = l.addressTurn(a.Peer.Remote.Addr())
	}
	if err := l.await(ctx, t, a); err != nil {
		return err
	}
	if l.tls == nil && l.upgrader == nil {
		a.Buffered = opening
		return socket.SetDeadline(time.Time{})
	}
	var stream net.Conn = &prefixedConn{Conn: socket, prefix: opening}
	if l.tls != nil {
		if stream, err = l.secure(ctx, stream, a); err != nil {
			return fmt.Errorf("TLS handshake: %w", err)
		}
	}
	if l.upgrader != nil {
		if stream, err = l.upgrader.upgrade(stream); err != nil {
			if !time.Now().Before(a.Deadline) { // net/http calls a line that was cut short malformed
				err = os.ErrDeadlineExceeded
			}
			return fmt.Errorf("WebSocket upgrade: %w", err)
		}
	}
	a.Conn = &layeredConn{Conn: stream, socket: socket}
	return socket.SetDeadline(time.Time{})
}

// readOpening consumes the PROXY header, if one is due, and returns the client's
// first bytes. A peer that hangs up without sending any is a health check.
func (l *Listener) readOpening(socket net.Conn, peer *Peer) ([]byte, error) {
	reader := bufio.NewReaderSize(socket, openingSize)
	_, err := reader.Peek(1)
	if err == nil && l.config.expectsProxyHeader(peer.Remote.Addr()) {
		source, headerErr := readProxyHeader(reader)
		if headerErr != nil {
			return nil, fmt.Errorf("PROXY header: %w", headerErr)
		}
		_, err = reader.Peek(1)
		if source.IsValid() {
			peer.Remote = source
		} else if err != nil {
			return nil, errProbe
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fmt.Errorf("the client sent nothing: %w", err)
	}
	if err != nil {
		return nil, errProbe
	}
	opening, err := reader.Peek(reader.Buffered())
	return bytes.Clone(opening), err
}

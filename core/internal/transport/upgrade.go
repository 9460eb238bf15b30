package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/websocket"
)

// longestRequest leaves room for a browser's cookies.
const longestRequest = 64 << 10

// MQTT 3.1 clients ask for mqttv3.1; all later ones for mqtt (MQTT-6.0.0-4).
var subprotocols = []string{"mqtt", "mqttv3.1"}

// upgrader answers the one HTTP request of a WebSocket connection. It needs no
// http.Server, so that all listener types share an accept loop and a deadline.
type upgrader struct {
	path    string
	origins originPolicy
}

func newUpgrader(c Config, loopback bool) *upgrader {
	return &upgrader{path: cmp.Or(c.Path, "/mqtt"), origins: newOriginPolicy(c, loopback)}
}

func (u *upgrader) upgrade(conn net.Conn) (net.Conn, error) {
	// The library takes the limit off when it takes the reader over.
	limited := &io.LimitedReader{R: conn, N: longestRequest}
	response := &upgradeResponse{conn: conn, reader: bufio.NewReader(limited), header: http.Header{}}
	if first, err := response.reader.Peek(1); err != nil {
		if errors.Is(err, io.EOF) {
			return nil, errProbe
		}
		return nil, err
	} else if first[0] < 'A' || first[0] > 'Z' {
		return nil, errors.New("the client does not speak HTTP; it may need a listener of another type")
	}
	request, err := http.ReadRequest(response.reader)
	if err != nil {
		response.refuse(http.StatusBadRequest, "This is not a valid HTTP request.")
		if limited.N == 0 {
			return nil, fmt.Errorf("the request is longer than %d bytes", longestRequest)
		}
		return nil, &requestError{err}
	}
	if status, err := u.check(request); err != nil {
		if status == http.StatusUpgradeRequired {
			response.header.Set("Upgrade", "websocket")
		}
		response.refuse(status, err.Error())
		if request.Header.Get("Upgrade") == "" {
			return nil, errProbe
		}
		return nil, err
	}
	socket, err := websocket.Accept(response, request, &websocket.AcceptOptions{
		Subprotocols:       subprotocols,
		InsecureSkipVerify: true, // check has applied a stricter origin policy.
		CompressionMode:    websocket.CompressionDisabled,
	})
	if err != nil {
		_ = response.send()
		return nil, err
	}
	return newWebSocketConn(conn, response.reader, socket), nil
}

// check returns the HTTP status by which to refuse a request, and why.
func (u *upgrader) check(request *http.Request) (int, error) {
	origin := request.Header.Get("Origin")
	offered := strings.FieldsFunc(strings.Join(request.Header.Values("Sec-WebSocket-Protocol"), ","),
		func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	switch {
	case request.URL.Path != u.path:
		return http.StatusNotFound, fmt.Errorf("MQTT is served at %q, not at %.200q", u.path, request.URL.Path)
	case request.Header.Get("Upgrade") == "":
		return http.StatusUpgradeRequired, errors.New("this address serves MQTT over WebSocket")
	case !u.origins.allows(origin, request.Host):
		return http.StatusForbidden, fmt.Errorf("origin %.200q is not in allowed_origins", origin)
	case len(offered) > 0 && !slices.ContainsFunc(offered, func(name string) bool { return slices.Contains(subprotocols, strings.ToLower(name)) }):
		return http.StatusBadRequest, errors.New(`the client does not offer the subprotocol "mqtt"`)
	}
	return 0, nil
}

// requestError keeps its cause out of its text: net/http quotes the line that it
// cannot parse, which may hold a token.
type requestError struct{ cause error }

func (e *requestError) Error() string { return "the HTTP request is malformed or incomplete" }
func (e *requestError) Unwrap() error { return e.cause }

// upgradeResponse is the http.ResponseWriter and http.Hijacker of one request.
type upgradeResponse struct {
	conn   net.Conn
	reader *bufio.Reader
	status int
	header http.Header
	body   bytes.Buffer
}

func (r *upgradeResponse) Header() http.Header         { return r.header }
func (r *upgradeResponse) WriteHeader(status int)      { r.status = status }
func (r *upgradeResponse) Write(p []byte) (int, error) { return r.body.Write(p) }

func (r *upgradeResponse) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return r.conn, bufio.NewReadWriter(r.reader, bufio.NewWriter(r.conn)), r.send()
}

func (r *upgradeResponse) refuse(status int, text string) {
	http.Error(r, text, status)
	_ = r.send()
}

func (r *upgradeResponse) send() error {
	response := http.Response{
		ProtoMajor: 1, ProtoMinor: 1,
		StatusCode:    r.status,
		Header:        r.header,
		ContentLength: int64(r.body.Len()),
		Body:          io.NopCloser(&r.body),
		Close:         r.status != http.StatusSwitchingProtocols,
	}
	var wire bytes.Buffer
	if err := response.Write(&wire); err != nil {
		return err
	}
	_, err := r.conn.Write(wire.Bytes())
	return err
}

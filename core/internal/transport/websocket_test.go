package transport

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

const upgradeRequest = "GET /mqtt HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
	"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n"

// frame masks a short payload as a client must. first holds FIN and the opcode.
func frame(first byte, payload string) string {
	wire := []byte{first, 0x80 | byte(len(payload)), 1, 2, 3, 4}
	for i := range len(payload) {
		wire = append(wire, payload[i]^byte(i%4+1))
	}
	return string(wire)
}

// dialFrames upgrades by hand, sending frames without waiting for the response.
func (s *server) dialFrames(frames string) (client net.Conn, replies *bufio.Reader, conn net.Conn) {
	s.t.Helper()
	client = s.dial(upgradeRequest + frames)
	replies = bufio.NewReader(client)
	response, err := http.ReadResponse(replies, nil)
	must(s.t, err)
	if response.StatusCode != http.StatusSwitchingProtocols || response.Header.Get("Content-Length") != "" {
		s.t.Fatalf("the response is %+v", response)
	}
	return client, replies, s.handled().Conn
}

// MQTT-6.0.0-2
func TestFramesNeedNotAlignWithPackets(t *testing.T) {
	_, _, conn := serve(t, Config{Type: "ws"}).dialFrames(
		frame(0x82, "one,two,th") + frame(0x82, "") + frame(0x82, "ree,") +
			frame(0x02, "fo") + frame(0x89, "ping") + frame(0x00, "") + frame(0x80, "ur") + frame(0x88, "\x03\xe8"))
	if got, err := io.ReadAll(conn); err != nil || string(got) != "one,two,three,four" {
		t.Fatalf("read %q, %v", got, err)
	}
}

func TestStartOfAFrameIsReadBeforeItsEndArrives(t *testing.T) {
	whole := frame(0x82, "firstsecond")
	client, _, conn := serve(t, Config{Type: "ws"}).dialFrames(whole[:len(whole)-len("second")])
	buffer := make([]byte, 100)
	n, err := io.ReadAtLeast(conn, buffer, len("first"))
	if err != nil || string(buffer[:n]) != "first" {
		t.Fatalf("read %q, %v", buffer[:n], err)
	}
	send(t, client, whole[len(whole)-len("second"):])
	expect(t, conn, "second")
}

func TestCutAtAnyByteYieldsOnlyWhatWasSent(t *testing.T) {
	s := serve(t, Config{Type: "ws"})
	wire := frame(0x82, "abc") + frame(0x02, "defgh") + frame(0x80, "ijklmnopqrs")
	for cut := range len(wire) {
		client, _, conn := s.dialFrames(wire[:cut])
		must(t, client.Close())
		if got, _ := io.ReadAll(conn); !strings.HasPrefix("abcdefghijklmnopqrs", string(got)) {
			t.Fatalf("a cut at %d gave %q", cut, got)
		}
	}
}

// MQTT-6.0.0-1
func TestTextFrameEndsTheConnection(t *testing.T) {
	_, replies, conn := serve(t, Config{Type: "ws"}).dialFrames(frame(0x81, "text") + frame(0x82, "binary"))
	for range 2 {
		if n, err := conn.Read(make([]byte, 8)); n != 0 || !errors.Is(err, errTextFrame) {
			t.Fatalf("Read = %d, %v", n, err)
		}
	}
	must(t, conn.Close())
	if got, _ := io.ReadAll(replies); string(got) != "\x88\x02\x03\xeb" {
		t.Fatalf("the client got %q, want a close frame with status 1003", got)
	}
}

func TestPingIsAnsweredAfterAnOldWriteDeadline(t *testing.T) {
	_, replies, conn := serve(t, Config{Type: "ws"}).dialFrames(frame(0x89, "hi") + frame(0x82, "x"))
	must(t, conn.SetWriteDeadline(time.Unix(1, 0)))
	expect(t, conn, "x")
	expect(t, replies, "\x8a\x02hi")
}

// MQTT-6.0.0-4
func TestSubprotocols(t *testing.T) {
	s := serve(t, Config{Type: "ws"})
	for offer, want := range map[string]string{"mqtt": "mqtt", "mqttv3.1": "mqttv3.1", "chat mqttv3.1 mqtt": "mqtt", "": ""} {
		frames, status := s.upgrade(s.dial(""), "/mqtt", websocket.DialOptions{Subprotocols: strings.Fields(offer)})
		if frames == nil || frames.Subprotocol() != want {
			t.Fatalf("an offer of %q got status %d, or not %q", offer, status, want)
		}
		s.handled()
	}
}

func TestCompressionIsDeclined(t *testing.T) {
	client := serve(t, Config{Type: "ws"}).dial(
		strings.Replace(upgradeRequest, "Host:", "Sec-WebSocket-Extensions: permessage-deflate\r\nHost:", 1))
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	must(t, err)
	if response.StatusCode != http.StatusSwitchingProtocols || response.Header.Get("Sec-WebSocket-Extensions") != "" {
		t.Fatalf("the response is %+v", response)
	}
}

func TestConfiguredPathReplacesTheDefault(t *testing.T) {
	s := serve(t, Config{Type: "ws", Path: "/"})
	for path, want := range map[string]int{"/?token=x": http.StatusSwitchingProtocols, "/mqtt": http.StatusNotFound} {
		if _, status := s.upgrade(s.dial(""), path, websocket.DialOptions{}); status != want {
			t.Errorf("%s got status %d, want %d", path, status, want)
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	s := serve(t, Config{Type: "ws"})
	changed := func(from, to string) string { return strings.Replace(upgradeRequest, from, to, 1) }
	for _, refused := range []struct {
		request string
		status  int
		isError bool
	}{
		{"GET /mqtt HTTP/1.1\r\nHost: localhost\r\n\r\n", http.StatusUpgradeRequired, false},
		{"GET / HTTP/1.0\r\n\r\n", http.StatusNotFound, false},
		{changed("/mqtt", "/other?token=hunter2"), http.StatusNotFound, true},
		{changed("Protocol: mqtt", "Protocol: chat"), http.StatusBadRequest, true},
		{changed("Version: 13", "Version: 8"), http.StatusBadRequest, true},
		{changed("Host:", "Origin: https://example.com\r\nHost:"), http.StatusForbidden, true},
		{changed("Host:", "Authorization hunter2\r\nHost:"), http.StatusBadRequest, true},
	} {
		response, err := http.ReadResponse(bufio.NewReader(s.dial(refused.request)), nil)
		must(t, err)
		err = s.abandoned()
		if response.StatusCode != refused.status || (err != nil) != refused.isError || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q got status %d and error %v", refused.request, response.StatusCode, err)
		}
	}
}

func TestWhatIsNoRequestIsRefusedWithoutWaiting(t *testing.T) {
	s := serve(t, Config{Type: "ws"})
	for _, opening := range []string{"\x10\x0c\x00\x04MQTT", "GET /" + strings.Repeat("x", longestRequest-len("GET /"))} {
		s.dial(opening)
		if s.abandoned() == nil {
			t.Errorf("%.20q passed for a health check", opening)
		}
	}
}

package transport

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/pemfile"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzProxyHeader(f *testing.F) {
	for _, header := range []string{proxyV1, proxyV2, proxyLocal, proxyUnknown, "PROXY TCP6 2001:db8::7 ::1 4321 1883\r\n"} {
		f.Add([]byte(header+"hello"), uint8(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		read := func(from io.Reader) string {
			reader := bufio.NewReaderSize(from, openingSize)
			source, err := readProxyHeader(reader)
			if err != nil {
				return "a refusal"
			}
			rest, _ := io.ReadAll(reader)
			return fmt.Sprintf("%v and then %q", source, rest)
		}
		var whole string
		fuzzing.Frugal(t, len(data), func() { whole = read(bytes.NewReader(data)) })
		if split := read(fuzzing.InPieces(data, piece)); split != whole {
			t.Errorf("whole it is %s, and in pieces %s", whole, split)
		}
	})
}

// recorded is a client that sends what is in a reader, and takes anything.
type recorded struct {
	net.Conn
	from io.Reader
}

func (r recorded) Read(into []byte) (int, error)  { return r.from.Read(into) }
func (recorded) Write(data []byte) (int, error)   { return len(data), nil }
func (recorded) Close() error                     { return nil }
func (recorded) SetReadDeadline(time.Time) error  { return nil }
func (recorded) SetWriteDeadline(time.Time) error { return nil }

// overWebSocket returns the stream that the broker would read.
func overWebSocket(from io.Reader) (stream []byte, upgraded bool) {
	conn, err := newUpgrader(Config{}, true).upgrade(recorded{from: from})
	if err != nil {
		return nil, false
	}
	defer conn.Close()
	stream, _ = io.ReadAll(conn)
	return stream, true
}

func FuzzUpgrade(f *testing.F) {
	f.Add([]byte(strings.Replace(upgradeRequest, "\r\n", "\r\nOrigin: http://localhost:3000\r\n", 1)), uint8(0))
	f.Fuzz(func(t *testing.T, request []byte, piece uint8) {
		var whole bool
		fuzzing.Frugal(t, len(request), func() { _, whole = overWebSocket(bytes.NewReader(request)) })
		if _, split := overWebSocket(fuzzing.InPieces(request, piece)); split != whole {
			t.Errorf("whole it is accepted: %v; in pieces: %v", whole, split)
		}
	})
}

func FuzzWebSocketFrames(f *testing.F) {
	f.Add([]byte(frame(0x02, "he")+frame(0x89, "ping")+frame(0x00, "")+frame(0x80, "llo")+frame(0x82, "!")+frame(0x88, "")), uint8(0))
	f.Fuzz(func(t *testing.T, frames []byte, piece uint8) {
		data := append([]byte(upgradeRequest), frames...)
		var whole []byte
		fuzzing.Frugal(t, len(data), func() { whole, _ = overWebSocket(bytes.NewReader(data)) })
		// Of a frame that is cut off, more or less may come through.
		if split, upgraded := overWebSocket(fuzzing.InPieces(data, piece)); !upgraded || !bytes.HasPrefix(split, whole) && !bytes.HasPrefix(whole, split) {
			t.Errorf("whole it gives %q, and in pieces %q", whole, split)
		}
		wire := upgradeRequest + frame(0x02, "")
		for part := range slices.Chunk(frames, 1+int(piece)%100) {
			wire += frame(0x00, string(part)) + frame(0x89, "")
		}
		if got, _ := overWebSocket(fuzzing.InPieces([]byte(wire+frame(0x80, "")), piece)); !bytes.Equal(got, frames) {
			t.Errorf("as the payload of a message it gives %q", got)
		}
	})
}

func FuzzOriginPattern(f *testing.F) {
	f.Add("https://*.example.com:443", "https://App.example.com")
	f.Add("[::1]:*", "http://[::1]:80")
	f.Fuzz(func(t *testing.T, pattern, origin string) {
		expression, err := parseOriginPattern(pattern)
		if err != nil || !expression.MatchString(origin) {
			return
		}
		written := withoutDefaultPort(strings.TrimSuffix(strings.ToLower(pattern), "/"))
		if !strings.HasSuffix(origin, written[strings.LastIndex(written, "*")+1:]) || strings.Count(origin, "/") > 2 {
			t.Errorf("%v matches", expression)
		}
	})
}

// No block of a PEM file is passed over in silence.
func FuzzPEM(f *testing.F) {
	block := pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Headers: map[string]string{"A": "b"}, Bytes: []byte("list")})
	f.Add(slices.Concat([]byte("\ufeff# a comment\r\n"), block, block))
	f.Fuzz(func(t *testing.T, data []byte) {
		var blocks []*pem.Block
		var err error
		fuzzing.Frugal(t, len(data), func() { blocks, err = pemfile.Decode(data) })
		if begun := bytes.Count(data, []byte("-----BEGIN")); err == nil && len(blocks) < max(begun, 1) {
			t.Errorf("it has %d of %d blocks", len(blocks), begun)
		}
		if lists, err := splitRevocationLists(data); err == nil && len(lists) == 0 {
			t.Error("a file without a list passes")
		}
	})
}

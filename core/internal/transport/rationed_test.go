package transport

import (
	"errors"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
)

func TestAHandshakeThatWaitsForItsClientHoldsNoTurn(t *testing.T) {
	s := serve(t, Config{Type: "tls", Ration: flow.NewRation(1)})
	for range 3 {
		s.dial("\x16\x03\x01")
		await(t, s.admitted)
	}
	client := s.connect("")
	send(t, client, "hello")
	expect(t, s.handled().Conn, "hello")
}

func TestAHandshakeThatGetsNoTurnEndsInTime(t *testing.T) {
	s := listen(t, Config{Type: "tls", Ration: flow.NewRation(1)})
	s.timeout = 100 * time.Millisecond
	_, err := s.config.Ration.Take(t.Context())
	must(t, err)
	s.dial("no handshake: looking at it would be another error")
	s.start()
	var timeout interface{ Timeout() bool }
	if err := s.abandoned(); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("abandoned with %v", err)
	}
}

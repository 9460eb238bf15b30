package transport

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
)

func throttled(perListener, perAddress int, refuse bool) *Listener {
	return &Listener{config: Config{Throttle: NewThrottle(perListener, perAddress, refuse)}, timeout: 2 * time.Second, accepts: perSecond(perListener)}
}

func TestListenerRateDelaysAccepting(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l, began := throttled(10, 0, false), time.Now()
		for range 40 {
			if got := l.acceptTurn(t.Context(), netip.IPv6Loopback()); got != (turn{}) {
				t.Fatalf("got %+v", got)
			}
		}
		if took := time.Since(began).Round(time.Millisecond); took != 3*time.Second {
			t.Errorf("40 took %v", took)
		}
	})
}

func TestAddressRateDelaysAndThenTurnsAway(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l, began := throttled(5, 2, false), time.Now()
		for i, want := range []time.Duration{0, 0, time.Second / 2, time.Second} {
			if got := l.acceptTurn(t.Context(), netip.MustParseAddr("2001:db8::1")); got != (turn{wait: want}) {
				t.Fatalf("connection %d got %+v", i, got)
			}
		}
		for range 100 {
			if err := l.await(t.Context(), l.acceptTurn(t.Context(), netip.MustParseAddr("2001:db8::9")), nil); !errors.Is(err, ErrTooFast) {
				t.Fatalf("one too many from the same /64 got %v", err)
			}
		}
		if got := l.acceptTurn(t.Context(), netip.MustParseAddr("192.0.2.1")); got != (turn{}) || time.Since(began) > 0 {
			t.Errorf("another address got %+v after %v", got, time.Since(began))
		}
		if err := l.await(t.Context(), turn{wait: time.Second}, nil); err != nil || time.Since(began) != time.Second {
			t.Errorf("a wait of a second took %v: %v", time.Since(began), err)
		}
	})
}

func TestRefusingRatesNeverWait(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l, began := throttled(2, 1, true), time.Now()
		for _, c := range []struct {
			from string
			want error
		}{{"192.0.2.1", nil}, {"192.0.2.1", errAddressRate}, {"192.0.2.2", nil}, {"192.0.2.3", errListenerRate}} {
			var a Accepted
			err := l.await(t.Context(), l.acceptTurn(t.Context(), netip.MustParseAddr(c.from)), &a)
			if err != nil || !errors.Is(a.Excess, c.want) || time.Since(began) > 0 {
				t.Errorf("%s got %v and %v, want %v", c.from, err, a.Excess, c.want)
			}
		}
	})
}

func TestRatesOfAServingListenerGoByTheProxyHeader(t *testing.T) {
	for want, throttle := range map[error]Throttle{errAddressRate: NewThrottle(0, 1, true), errListenerRate: NewThrottle(1, 0, true)} {
		s := serve(t, Config{Type: "tcp", ProxyProtocol: true, Throttle: throttle})
		excess := func(header string) error {
			send(t, s.connect(header), "hello")
			return s.handled().Excess
		}
		got := excess(proxyV1)
		if got != nil {
			t.Errorf("the first connection got %v", got)
		}
		for deadline := time.Now().Add(patience); got == nil && time.Now().Before(deadline); {
			got = excess(proxyV2)
		}
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if got := excess("PROXY TCP4 192.0.2.8 192.0.2.1 4321 1883\r\n"); errors.Is(got, errAddressRate) {
			t.Errorf("another client of the same proxy got %v", got)
		}
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/weirmq/weir/internal/testrig/weir"
)

func complete(t *testing.T, token mqtt.Token) mqtt.Token {
	t.Helper()
	next(t, token.Done())
	check(t, token.Error())
	return token
}

// paho3 is a paho.mqtt.golang client and the messages that it has received.
type paho3 struct {
	mqtt.Client
	inbox          chan mqtt.Message
	sessionPresent bool
}

func connectPaho3(t *testing.T, options *mqtt.ClientOptions) paho3 {
	t.Helper()
	inbox := make(chan mqtt.Message, 16)
	options.SetAutoReconnect(false).SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { inbox <- m })
	client := mqtt.NewClient(options)
	token := complete(t, client.Connect()).(*mqtt.ConnectToken)
	t.Cleanup(func() { client.Disconnect(0) })
	return paho3{client, inbox, token.SessionPresent()}
}

func (c paho3) expect(t *testing.T, qos byte, payload string) {
	t.Helper()
	if got := next(t, c.inbox); got.Qos() != qos || string(got.Payload()) != payload {
		t.Fatalf("got %.40q at QoS %d, want %.40q at QoS %d", got.Payload(), got.Qos(), payload, qos)
	}
}

func TestPahoMQTT3(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	for transport, url := range map[string]string{"tcp": "tcp://" + b.Addr("mqtt"), "ws": "ws://" + b.Addr("websocket") + "/mqtt"} {
		for _, level := range []uint{3, 4} {
			name := fmt.Sprint(transport, level)
			t.Run(name, func(t *testing.T) {
				options := func(role string) *mqtt.ClientOptions {
					return mqtt.NewClientOptions().AddBroker(url).SetProtocolVersion(level).SetClientID(name + role)
				}
				publisher := connectPaho3(t, options("pub"))
				subscriber := connectPaho3(t, options("sub").SetCleanSession(false))
				complete(t, subscriber.Subscribe(name+"/+", 2, nil))
				large := strings.Repeat("0123456789", 100_000) // many WebSocket frames
				for _, qos := range []byte{2, 1, 0} {
					complete(t, publisher.Publish(name+"/live", qos, false, large))
					subscriber.expect(t, qos, large)
				}
				subscriber.Disconnect(uint(weir.Patience.Milliseconds()))
				b.AwaitLog(`"client disconnected" client=` + name + "sub")

				for _, text := range []string{"one", "two"} {
					complete(t, publisher.Publish(name+"/missed", 2, false, text))
				}
				subscriber = connectPaho3(t, options("sub").SetCleanSession(false))
				if want := level == 4; subscriber.sessionPresent != want { // MQTT 3.1 has no such flag.
					t.Errorf("session present: got %v", subscriber.sessionPresent)
				}
				subscriber.expect(t, 2, "one")
				subscriber.expect(t, 2, "two")
			})
		}
	}
}

package e2e

import (
	"net"
	"reflect"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// paho5 is a paho.golang client and the messages that it has received.
type paho5 struct {
	*paho.Client
	inbox   chan *paho.Publish
	connack *paho.Connack
}

func connectPaho5(t *testing.T, address string, hello *paho.Connect) paho5 {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	inbox := make(chan *paho.Publish, 16)
	client := paho.NewClient(paho.ClientConfig{
		Conn:          packets.NewThreadSafeConn(conn),
		PacketTimeout: weir.Patience,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			inbox <- r.Packet
			return true, nil
		}},
	})
	connack, err := client.Connect(t.Context(), hello)
	check(t, err)
	return paho5{client, inbox, connack}
}

func (c paho5) subscribe(t *testing.T, filter string, id int) {
	t.Helper()
	_, err := c.Subscribe(t.Context(), &paho.Subscribe{
		Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 2}},
		Properties:    &paho.SubscribeProperties{SubscriptionIdentifier: &id},
	})
	check(t, err)
}

func (c paho5) publish(t *testing.T, p *paho.Publish) {
	t.Helper()
	_, err := c.Publish(t.Context(), p)
	check(t, err)
}

func TestPahoMQTT5RequestAndResponse(t *testing.T) {
	address := weir.Start(t, weir.Options{}).Addr("mqtt")
	service := connectPaho5(t, address, &paho.Connect{ClientID: "service", CleanStart: true})
	service.subscribe(t, "$share/workers/requests/#", 7)
	caller := connectPaho5(t, address, &paho.Connect{CleanStart: true})
	id := caller.connack.Properties.AssignedClientID
	if id == "" {
		t.Fatal("MQTT-3.2.2-16: no client ID was assigned")
	}
	caller.subscribe(t, "replies/"+id, 8)

	for qos := range byte(3) {
		sent := paho.PublishProperties{
			ResponseTopic: "replies/" + id, CorrelationData: []byte{0, qos}, ContentType: "text/plain", PayloadFormat: new(byte(1)),
			User: paho.UserProperties{{Key: "hop", Value: "b"}, {Key: "hop", Value: "a"}},
		}
		caller.publish(t, &paho.Publish{Topic: "requests/time", QoS: qos, Payload: []byte("when?"), Properties: &sent})
		request := next(t, service.inbox)
		want := sent
		want.SubscriptionIdentifier = new(7)
		if request.QoS != qos || !reflect.DeepEqual(*request.Properties, want) {
			t.Fatalf("got the request %v", request)
		}

		service.publish(t, &paho.Publish{
			Topic: request.Properties.ResponseTopic, QoS: qos, Payload: []byte("now"),
			Properties: &paho.PublishProperties{CorrelationData: request.Properties.CorrelationData},
		})
		if reply := next(t, caller.inbox); string(reply.Payload) != "now" || string(reply.Properties.CorrelationData) != string(sent.CorrelationData) {
			t.Fatalf("got the reply %v", reply)
		}
	}
}

func TestPahoMQTT5Will(t *testing.T) {
	address := weir.Start(t, weir.Options{}).Addr("mqtt")
	watcher := connectPaho5(t, address, &paho.Connect{ClientID: "watcher", CleanStart: true})
	watcher.subscribe(t, "status/+", 1)
	device := connectPaho5(t, address, &paho.Connect{
		ClientID: "device", CleanStart: true,
		WillMessage:    &paho.WillMessage{Topic: "status/device", Payload: []byte("gone"), QoS: 1},
		WillProperties: &paho.WillProperties{User: paho.UserProperties{{Key: "site", Value: "north"}}},
	})
	check(t, device.Disconnect(&paho.Disconnect{ReasonCode: packets.DisconnectDisconnectWithWillMessage}))
	if will := next(t, watcher.inbox); string(will.Payload) != "gone" || will.Properties.User.Get("site") != "north" {
		t.Errorf("got %v", will)
	}
}

package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

const (
	connectTime = 15 * time.Second
	// receiveMaximum is how many messages the other broker may have under way.
	receiveMaximum = 1024
	// bridgeLevel asks a 3.1.1 broker to send no echo and to keep RETAIN.
	bridgeLevel = 0x84
)

// terms are what the other broker and the configuration allow on a connection.
type terms struct {
	version, clientID string
	resumed           bool
	keepAlive         time.Duration
	qos               byte
	retain            bool
	packetSize        int
	inFlight          int
	// subscriptions are what the session had, if it is resumed.
	subscriptions map[string]int
}

// connect falls back to 3.1.1 only on the broker's word: to take a lost
// connection for a refusal would drop the properties of messages unasked.
func (b *bridge) connect(ctx context.Context, clientID string, persistent bool) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	c, err := b.connectWith(ctx, cmp.Or(b.config.Version, v5), clientID, persistent)
	if refused, ok := errors.AsType[*refusal](err); ok && b.config.Version == "" && (refused.code == 1 || refused.code == unsupportedVersion) {
		c, err = b.connectWith(ctx, v311, clientID, persistent)
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("no answer in time")
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", b.dialer.address, err)
	}
	return c, nil
}

func (b *bridge) connectWith(ctx context.Context, version, clientID string, persistent bool) (*conn, error) {
	var hello bytes.Buffer
	if err := encode(&hello, b.config.connectPacket(version, clientID, persistent), version); err != nil {
		return nil, err
	}
	socket, err := b.dialer.dial(ctx)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	source := &watched{socket, connectTime}
	reader := bufio.NewReaderSize(source, 32<<10)
	var answer *packets.Connack
	var filters map[string]int
	if persistent {
		filters, err = b.memory.takeSubscriptions(ctx, clientID)
	}
	if err == nil {
		_, err = socket.Write(hello.Bytes())
	}
	if err == nil {
		answer, err = readConnack(reader, version)
	}
	if !keep() || err != nil {
		_ = socket.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	agreed := b.config.terms(version, clientID, answer)
	agreed.subscriptions = filters
	source.patience = agreed.keepAlive + max(agreed.keepAlive, connectTime)
	return newConn(socket, reader, agreed), nil
}

func (c config) connectPacket(version, clientID string, persistent bool) *packets.Connect {
	p := &packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: clientID, CleanStart: !persistent, KeepAlive: uint16(c.KeepAlive / time.Second),
		UsernameFlag: c.Username != "", Username: c.Username, PasswordFlag: c.Password != "", Password: []byte(c.Password),
		Properties: &packets.Properties{ReceiveMaximum: new(uint16(receiveMaximum))},
	}
	if persistent {
		p.Properties.SessionExpiryInterval = new(uint32(min(c.SessionExpiry/time.Second, math.MaxUint32)))
	}
	if c.BridgeProtocol {
		p.ProtocolVersion = bridgeLevel
	} else if version == v311 {
		p.ProtocolVersion = 4
	}
	return p
}

func readConnack(reader *bufio.Reader, version string) (*packets.Connack, error) {
	switch first, err := reader.Peek(1); {
	case err != nil:
		return nil, fmt.Errorf("the broker hung up without an answer; check url, tls and version: %w", err)
	case first[0] != packets.CONNACK<<4:
		return nil, errNotMQTT
	}
	frame, err := readFrame(reader)
	if err != nil {
		return nil, err
	}
	if len(frame) == 4 {
		version = v311 // which is how such a broker refuses MQTT 5
	}
	p, err := decode(frame, version)
	if err != nil {
		return nil, err
	}
	answer := p.(*packets.Connack)
	if answer.ReasonCode != 0 {
		return nil, &refusal{"refused the connection", answer.ReasonCode}
	}
	return answer, nil
}

func (c config) terms(version, clientID string, answer *packets.Connack) terms {
	t := terms{version, clientID, answer.SessionPresent, c.KeepAlive, c.MaxQoS, c.Retain, int(c.MaxPacketSize), c.InFlight, nil}
	p := answer.Properties
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		t.keepAlive = time.Duration(*p.ServerKeepAlive) * time.Second
	}
	if p.MaximumQOS != nil {
		t.qos = min(t.qos, *p.MaximumQOS)
	}
	if p.RetainAvailable != nil && *p.RetainAvailable == 0 {
		t.retain = false
	}
	if p.MaximumPacketSize != nil {
		t.packetSize = int(min(uint32(t.packetSize), *p.MaximumPacketSize))
	}
	if p.ReceiveMaximum != nil {
		t.inFlight = max(1, min(t.inFlight, int(*p.ReceiveMaximum)))
	}
	return t
}

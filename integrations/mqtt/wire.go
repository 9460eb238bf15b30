package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/eclipse/paho.golang/packets"
	old "github.com/eclipse/paho.mqtt.golang/packets"
)

// The bridge works with the packets of MQTT 5. This file turns them into those of
// 3.1.1 and back.

func encode(into *bytes.Buffer, p packets.Packet, version string) error {
	if version == v5 {
		_, err := p.WriteTo(into)
		return err
	}
	header := func(kind, qos byte) old.FixedHeader { return old.FixedHeader{MessageType: kind, Qos: qos} }
	switch p := p.(type) {
	case *packets.Connect:
		return (&old.ConnectPacket{
			FixedHeader: header(old.Connect, 0), ProtocolName: p.ProtocolName, ProtocolVersion: p.ProtocolVersion,
			ClientIdentifier: p.ClientID, CleanSession: p.CleanStart, Keepalive: p.KeepAlive,
			UsernameFlag: p.UsernameFlag || p.PasswordFlag, Username: p.Username, PasswordFlag: p.PasswordFlag, Password: p.Password,
		}).Write(into)
	case *packets.Publish:
		flags := old.FixedHeader{MessageType: old.Publish, Qos: p.QoS, Retain: p.Retain}
		return (&old.PublishPacket{FixedHeader: flags, TopicName: p.Topic, MessageID: p.PacketID, Payload: p.Payload}).Write(into)
	case *packets.Puback:
		return (&old.PubackPacket{FixedHeader: header(old.Puback, 0), MessageID: p.PacketID}).Write(into)
	case *packets.Pubrec:
		return (&old.PubrecPacket{FixedHeader: header(old.Pubrec, 0), MessageID: p.PacketID}).Write(into)
	case *packets.Pubrel:
		return (&old.PubrelPacket{FixedHeader: header(old.Pubrel, 1), MessageID: p.PacketID}).Write(into)
	case *packets.Pubcomp:
		return (&old.PubcompPacket{FixedHeader: header(old.Pubcomp, 0), MessageID: p.PacketID}).Write(into)
	case *packets.Subscribe:
		only := p.Subscriptions[0]
		return (&old.SubscribePacket{FixedHeader: header(old.Subscribe, 1), MessageID: p.PacketID, Topics: []string{only.Topic}, Qoss: []byte{only.QoS}}).Write(into)
	case *packets.Unsubscribe:
		return (&old.UnsubscribePacket{FixedHeader: header(old.Unsubscribe, 1), MessageID: p.PacketID, Topics: p.Topics}).Write(into)
	case *packets.Disconnect:
		return old.NewControlPacket(old.Disconnect).Write(into)
	}
	return fmt.Errorf("%T has no form in MQTT 3.1.1", p)
}

// largestControl bounds a packet other than PUBLISH.
const largestControl = 256 << 10

var errNotMQTT = errors.New("the answer is not MQTT; check the scheme and port in url")

// readFrame returns the bytes of the next packet.
func readFrame(r *bufio.Reader) ([]byte, error) {
	for n := 2; n <= 5; n++ {
		head, err := r.Peek(n)
		if err != nil {
			return nil, err
		}
		length, used := binary.Uvarint(head[1:])
		if used == 0 {
			continue
		}
		if head[0]>>4 != packets.PUBLISH && length > largestControl {
			break
		}
		// It grows as bytes come, not by what the length claims.
		frame := bytes.NewBuffer(make([]byte, 0, min(n+int(length), largestControl)+bytes.MinRead))
		_, err = io.CopyN(frame, r, int64(n)+int64(length))
		return frame.Bytes(), err
	}
	return nil, errNotMQTT
}

func decode(frame []byte, version string) (_ packets.Packet, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a packet is malformed: %v", cause)
		}
	}()
	// Without properties, these read alike in both versions.
	if kind := frame[0] >> 4; version == v5 || kind >= packets.PUBACK && kind <= packets.PUBCOMP || kind == packets.PINGRESP {
		if kind == packets.DISCONNECT && len(frame) == 2 {
			return &packets.Disconnect{Properties: &packets.Properties{}}, nil
		}
		p, err := packets.ReadPacket(bytes.NewReader(frame))
		if err != nil {
			return nil, err
		}
		return p.Content, nil
	}
	p, err := old.ReadPacket(bytes.NewReader(frame))
	if err != nil {
		return nil, err
	}
	none := &packets.Properties{}
	switch p := p.(type) {
	case *old.ConnackPacket:
		return &packets.Connack{SessionPresent: p.SessionPresent, ReasonCode: p.ReturnCode, Properties: none}, nil
	case *old.PublishPacket:
		return &packets.Publish{Topic: p.TopicName, Payload: p.Payload, QoS: p.Qos, Retain: p.Retain, PacketID: p.MessageID, Properties: none}, nil
	case *old.SubackPacket:
		return &packets.Suback{PacketID: p.MessageID, Reasons: p.ReturnCodes, Properties: none}, nil
	case *old.UnsubackPacket:
		return &packets.Unsuback{PacketID: p.MessageID, Properties: none}, nil
	}
	return nil, errNotMQTT
}

// The reason codes that the bridge acts on.
const (
	failure            = 0x80
	unsupportedVersion = 0x84
	notAuthorized      = 0x87
	topicInvalid       = 0x90
	payloadInvalid     = 0x99
)

var reasons = map[byte]string{
	1: "unsupported protocol version", 2: "client ID not valid", 3: "server unavailable", 4: "bad user name or password", 5: "not authorized",
	0x80: "unspecified error", 0x81: "malformed packet", 0x82: "protocol error", 0x83: "implementation specific error",
	0x84: "unsupported protocol version", 0x85: "client ID not valid", 0x86: "bad user name or password", 0x87: "not authorized",
	0x88: "server unavailable", 0x89: "server busy", 0x8A: "banned", 0x8B: "server shutting down", 0x8D: "keep alive timeout",
	0x8E: "another client has connected with this client_id", 0x8F: "topic filter invalid", 0x90: "topic name invalid",
	0x93: "receive maximum exceeded", 0x95: "packet too large", 0x96: "message rate too high", 0x97: "quota exceeded",
	0x99: "payload format invalid", 0x9A: "retain not supported", 0x9B: "QoS not supported",
	0x9E: "shared subscriptions not supported", 0xA2: "wildcard subscriptions not supported",
}

// refusal is a reason code from the other broker.
type refusal struct {
	did  string
	code byte
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the broker %s: 0x%02X %s", r.did, r.code, reasons[r.code])
}

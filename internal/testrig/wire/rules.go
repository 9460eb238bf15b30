package wire

import (
	"errors"
	"fmt"
	"sync"

	"github.com/weirmq/weir/core/codec"
)

// rules checks what a server may send on one connection, given what the client
// has sent. The statements are those of MQTT 5.0.
type rules struct {
	mu sync.Mutex
	// asked are the properties of the client's CONNECT.
	asked codec.Properties
	// accepted follows a successful CONNACK; ended a refusal or a DISCONNECT.
	accepted, ended bool
	inFlight        map[uint16]bool
	aliases         map[uint32][]byte
}

func (r *rules) sent(packet codec.Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch p := packet.(type) {
	case *codec.Connect:
		if !r.accepted && p.Version == codec.V5 {
			r.asked = p.Properties
		}
	case *codec.Ack:
		if p.Kind == codec.TypePuback || p.Kind == codec.TypePubcomp || p.Kind == codec.TypePubrec && p.Reason.Failed() {
			delete(r.inFlight, p.PacketID)
		}
	}
}

func (r *rules) isInFlight(id uint16) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inFlight[id]
}

func (r *rules) received(packet codec.Packet, size int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if limit, ok := r.asked.Number(codec.PropMaximumPacketSize); ok && size > int(limit) {
		return fmt.Errorf("its %d bytes exceed the Maximum Packet Size of %d (MQTT-3.1.2-24)", size, limit)
	}
	if r.ended {
		return errors.New("it follows a DISCONNECT or a refusal (MQTT-3.14.4-1, MQTT-3.2.2-7)")
	}
	if kind := packet.Type(); !r.accepted && kind != codec.TypeConnack && kind != codec.TypeAuth {
		return errors.New("it precedes the CONNACK (MQTT-3.2.0-1, MQTT-3.14.0-1)")
	}
	switch p := packet.(type) {
	case *codec.Connack:
		return r.connack(p)
	case *codec.Publish:
		return r.publish(p)
	case *codec.Ack:
		return r.problemInformation(p.Properties)
	case *codec.Suback:
		return r.problemInformation(p.Properties)
	case *codec.Unsuback:
		return r.problemInformation(p.Properties)
	case *codec.Auth:
		if _, ok := r.asked.Data(codec.PropAuthMethod); !ok {
			return errors.New("the client named no authentication method (MQTT-4.12.0-6)")
		}
		return errors.Join(r.sameMethod(p.Properties), r.problemInformation(p.Properties))
	case *codec.Disconnect:
		r.ended = true
		if _, ok := p.Properties.Number(codec.PropSessionExpiry); ok {
			return errors.New("it has a Session Expiry Interval (MQTT-3.14.2-2)")
		}
		return nil
	case *codec.Pingresp:
		return nil
	default:
		return errors.New("only a client may send that")
	}
}

func (r *rules) connack(p *codec.Connack) error {
	if r.accepted {
		return errors.New("it is the second CONNACK (MQTT-3.2.0-2)")
	}
	if p.Reason.Failed() {
		r.ended = true
		if p.SessionPresent {
			return errors.New("a refusal has Session Present (MQTT-3.2.2-6)")
		}
		return nil
	}
	r.accepted = true
	r.inFlight = map[uint16]bool{}
	r.aliases = map[uint32][]byte{}
	requested, _ := r.asked.Number(codec.PropRequestResponseInfo)
	if _, ok := p.Properties.Data(codec.PropResponseInfo); ok && requested == 0 {
		return errors.New("the client did not ask for Response Information (MQTT-3.1.2-28)")
	}
	return r.sameMethod(p.Properties)
}

func (r *rules) sameMethod(properties codec.Properties) error {
	want, _ := r.asked.Data(codec.PropAuthMethod)
	if got, _ := properties.Data(codec.PropAuthMethod); string(got) != string(want) {
		return fmt.Errorf("its authentication method is %q, not %q (MQTT-4.12.0-5, MQTT-4.12.0-6)", got, want)
	}
	return nil
}

func (r *rules) problemInformation(properties codec.Properties) error {
	if wanted, ok := r.asked.Number(codec.PropRequestProblemInfo); !ok || wanted == 1 {
		return nil
	}
	for property := range properties.All() {
		if property.ID == codec.PropReasonString || property.ID == codec.PropUser {
			return errors.New("the client declined problem information (MQTT-3.1.2-29)")
		}
	}
	return nil
}

func (r *rules) publish(p *codec.Publish) error {
	if alias, ok := p.Properties.Number(codec.PropTopicAlias); ok {
		if limit, _ := r.asked.Number(codec.PropTopicAliasMaximum); alias > limit {
			return fmt.Errorf("alias %d exceeds the Topic Alias Maximum of %d (MQTT-3.1.2-26, MQTT-3.1.2-27)", alias, limit)
		}
		if len(p.Topic) > 0 {
			r.aliases[alias] = p.Topic
		}
		if p.Topic = r.aliases[alias]; p.Topic == nil {
			return fmt.Errorf("alias %d was not set on this connection (MQTT-3.3.2-7)", alias)
		}
	}
	if p.QoS == 0 {
		return nil
	}
	if r.inFlight[p.PacketID] {
		return errors.New("its packet identifier is in use (MQTT-2.2.1-4, MQTT-4.4.0-1)")
	}
	r.inFlight[p.PacketID] = true
	if limit, ok := r.asked.Number(codec.PropReceiveMaximum); ok && len(r.inFlight) > int(limit) {
		return fmt.Errorf("it exceeds the Receive Maximum of %d (MQTT-3.3.4-9)", limit)
	}
	return nil
}

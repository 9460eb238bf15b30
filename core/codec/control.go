package codec

// Pingreq shows that a client is alive, and asks whether the server is.
type Pingreq struct{}

// Type returns [TypePingreq].
func (Pingreq) Type() Type { return TypePingreq }

// Decode checks that f is a PINGREQ.
func (Pingreq) Decode(f Frame, v Version) error { return decodeEmpty(f, TypePingreq, v) }

// Append implements [Packet].
func (Pingreq) Append(dst []byte, _ Version) []byte { return append(dst, TypePingreq.header(), 0) }

// Pingresp answers a PINGREQ.
type Pingresp struct{}

// Type returns [TypePingresp].
func (Pingresp) Type() Type { return TypePingresp }

// Decode checks that f is a PINGRESP.
func (Pingresp) Decode(f Frame, v Version) error { return decodeEmpty(f, TypePingresp, v) }

// Append implements [Packet].
func (Pingresp) Append(dst []byte, _ Version) []byte { return append(dst, TypePingresp.header(), 0) }

func decodeEmpty(f Frame, t Type, v Version) error {
	r := newReader(f, t, v)
	return r.finish()
}

// Disconnect announces the end of a connection. Below MQTT 5 it is empty, and only clients send it.
type Disconnect struct {
	Reason     Reason
	Properties Properties
}

// Type returns [TypeDisconnect].
func (*Disconnect) Type() Type { return TypeDisconnect }

// Decode overwrites d with the packet in f.
func (d *Disconnect) Decode(f Frame, v Version) error {
	r := newReader(f, TypeDisconnect, v)
	d.Reason, d.Properties = r.outcome()
	return r.finish()
}

// Append implements [Packet]. It writes the shortest form that MQTT allows.
func (d *Disconnect) Append(dst []byte, v Version) []byte {
	dst, body := beginPacket(dst, TypeDisconnect)
	return endPacket(appendOutcome(dst, d.Reason, d.Properties, v), body)
}

// Auth is a step of an MQTT 5 authentication exchange. Unless it is a bare
// Success, its properties include the Authentication Method.
type Auth struct {
	Reason     Reason
	Properties Properties
}

// Type returns [TypeAuth].
func (*Auth) Type() Type { return TypeAuth }

// Decode overwrites a with the packet in f.
func (a *Auth) Decode(f Frame, v Version) error {
	*a = Auth{}
	r := newReader(f, TypeAuth, v)
	if v < V5 {
		r.failf(MalformedPacket, "AUTH needs MQTT 5")
	}
	// Unlike in DISCONNECT, the reason code and the Property Length are left out only together.
	if r.more() {
		a.Reason, a.Properties = r.reason(), r.properties()
		if !a.Properties.has(PropAuthMethod) {
			r.failf(ProtocolError, "AUTH has no Authentication Method")
		}
	}
	return r.finish()
}

// Append implements [Packet]. AUTH has only an MQTT 5 form, of which it writes the shortest.
func (a *Auth) Append(dst []byte, _ Version) []byte {
	dst, body := beginPacket(dst, TypeAuth)
	if a.Reason != Success || len(a.Properties) > 0 {
		dst = a.Properties.appendTo(append(dst, byte(a.Reason)), V5)
	}
	return endPacket(dst, body)
}

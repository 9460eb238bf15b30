package codec

const connackSessionPresent = 0x01

// Connack answers a CONNECT.
type Connack struct {
	SessionPresent bool   // not sent in MQTT 3.1, nor with a refusal
	Reason         Reason // below MQTT 5, sent as the nearest return code
	Properties     Properties
}

// returnCodes holds the meaning of each return code of MQTT 3.
var returnCodes = [...]Reason{
	Success, UnsupportedProtocolVersion, ClientIdentifierNotValid, ServerUnavailable, BadUsernameOrPassword, NotAuthorized,
}

// Type returns [TypeConnack].
func (*Connack) Type() Type { return TypeConnack }

// Decode overwrites c with the packet in f. For [V5] it also understands the
// refusal of a server that knows only MQTT 3.
func (c *Connack) Decode(f Frame, v Version) error {
	*c = Connack{}
	if v >= V5 && string(f.Body) == "\x00\x01" {
		v = V311
	}
	r := newReader(f, TypeConnack, v)
	if flags := r.uint8("flags"); v != V31 {
		if flags&^connackSessionPresent != 0 {
			r.failf(MalformedPacket, "CONNACK sets a reserved flag") // MQTT-3.2.2-1
		}
		c.SessionPresent = flags != 0
	}
	if v >= V5 {
		c.Reason, c.Properties = r.reason(), r.properties()
	} else if code := r.uint8("return code"); int(code) < len(returnCodes) {
		c.Reason = returnCodes[code]
	} else {
		r.failf(ProtocolError, "CONNACK cannot have the return code %d", code)
	}
	if c.SessionPresent && c.Reason != Success {
		r.failf(ProtocolError, "CONNACK refuses the connection but reports a session") // MQTT-3.2.2-6
	}
	return r.finish()
}

// Append implements [Packet].
func (c *Connack) Append(dst []byte, v Version) []byte {
	flags := flagIf(c.SessionPresent && c.Reason == Success && v != V31, connackSessionPresent)
	code := byte(c.Reason)
	if v < V5 {
		code = returnCode(c.Reason)
	}
	dst, body := beginPacket(dst, TypeConnack)
	return endPacket(c.Properties.appendTo(append(dst, flags, code), v), body)
}

func returnCode(reason Reason) byte {
	for code, meaning := range returnCodes {
		if meaning == reason {
			return byte(code)
		}
	}
	if reason == Banned || reason == BadAuthenticationMethod {
		return returnCode(NotAuthorized)
	}
	return returnCode(ServerUnavailable)
}

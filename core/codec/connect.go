package codec

import "encoding/binary"

// The Connect Flags.
const (
	connectReserved   = 0x01
	connectCleanStart = 0x02
	connectWill       = 0x04
	connectWillQoS    = 0x18
	connectWillRetain = 0x20
	connectPassword   = 0x40
	connectUsername   = 0x80

	willQoSShift = 3
)

// levelBridge is the bit that a bridging broker adds to the protocol level.
const levelBridge = 0x80

// Connect opens a connection. Whether its client ID is acceptable, also if empty, is for the server to say.
type Connect struct {
	Version     Version
	Bridge      bool // the client is a broker, and wants neither its own messages back nor RETAIN cleared
	CleanStart  bool // Clean Session below MQTT 5
	KeepAlive   uint16
	ClientID    string
	Will        *Will
	HasUsername bool // tells an empty user name from none
	HasPassword bool // tells an empty password from none
	Username    string
	Password    []byte
	Properties  Properties
}

// Will is the message that the server publishes for a client whose connection is lost.
type Will struct {
	Topic      string
	Payload    []byte
	QoS        byte
	Retain     bool
	Properties Properties
}

// Type returns [TypeConnect].
func (*Connect) Type() Type { return TypeConnect }

// Decode overwrites c with the packet in f, which states its own version.
//
// It sets c.Version as soon as that is known, also if it then fails, so that
// the refusal can be encoded for the client. The version stays 0 for a protocol
// other than MQTT, and for an unknown level, which is [UnsupportedProtocolVersion].
func (c *Connect) Decode(f Frame, _ Version) error {
	*c = Connect{}
	r := newReader(f, TypeConnect, 0)
	c.decodeProtocol(&r)
	flags := r.uint8("flags")
	r.check(checkConnectFlags(flags, c.Version))
	c.CleanStart = flags&connectCleanStart != 0
	c.KeepAlive = r.uint16("keep alive")
	c.Properties = r.properties()
	if c.Properties.has(PropAuthData) && !c.Properties.has(PropAuthMethod) {
		r.failf(ProtocolError, "CONNECT has Authentication Data but no Authentication Method")
	}

	c.ClientID = r.text("client identifier")
	if flags&connectWill != 0 {
		c.Will = decodeWill(&r, flags)
	}
	// MQTT 3.1 lets the packet end although the flags announce credentials.
	if flags&connectUsername != 0 && (c.Version != V31 || r.more()) {
		c.HasUsername, c.Username = true, r.text("user name")
	}
	if flags&connectPassword != 0 && (c.Version != V31 || r.more()) {
		c.HasPassword, c.Password = true, r.data("password")
	}
	return r.finish()
}

func (c *Connect) decodeProtocol(r *reader) {
	name := r.data("protocol name")
	if string(name) != V5.protocolName() && string(name) != V31.protocolName() {
		r.failf(MalformedPacket, "the protocol %s is not MQTT", excerpt(name)) // MQTT-3.1.2-1
	}
	level := r.uint8("protocol level")
	v := Version(level &^ levelBridge)
	if v < V31 || v > V5 || string(name) != v.protocolName() {
		r.failf(UnsupportedProtocolVersion, "the protocol %s has no level %d", excerpt(name), level) // MQTT-3.1.2-2
		return
	}
	c.Version, c.Bridge, r.version = v, level&levelBridge != 0, v
}

func (v Version) protocolName() string {
	if v == V31 {
		return "MQIsdp"
	}
	return "MQTT"
}

// checkConnectFlags is lenient with MQTT 3.1, which has no rule about flags that are not in use.
func checkConnectFlags(flags byte, v Version) error {
	hasWill := flags&connectWill != 0
	switch {
	case v != V31 && flags&connectReserved != 0: // MQTT-3.1.2-3
		return errorf(MalformedPacket, "CONNECT sets the reserved flag")
	case v != V31 && !hasWill && flags&(connectWillQoS|connectWillRetain) != 0: // MQTT-3.1.2-11, MQTT-3.1.2-13
		return errorf(MalformedPacket, "CONNECT sets Will QoS or Will Retain without a will")
	case hasWill && flags&connectWillQoS == connectWillQoS: // MQTT-3.1.2-12
		return errorf(MalformedPacket, "CONNECT has a will with QoS 3")
	case v < V5 && flags&(connectUsername|connectPassword) == connectPassword: // MQTT-3.1.2-22 of 3.1.1
		return errorf(MalformedPacket, "CONNECT has a password but no user name")
	}
	return nil
}

func decodeWill(r *reader, flags byte) *Will {
	will := &Will{QoS: flags & connectWillQoS >> willQoSShift, Retain: flags&connectWillRetain != 0}
	will.Properties = r.propertiesOf(inWill)
	will.Topic = r.text("will topic")
	will.Payload = r.data("will payload")
	if !ValidTopic(will.Topic) {
		r.failf(TopicNameInvalid, "the will topic %s is empty or contains a wildcard", excerpt(will.Topic))
	}
	return will
}

// Append implements [Packet]. It encodes for c.Version, and for v only if that is 0.
// A user name or password is sent if it is not empty or its Has field is set.
func (c *Connect) Append(dst []byte, v Version) []byte {
	if c.Version != 0 {
		v = c.Version
	}
	level, flags := byte(v), c.flags()
	if c.Bridge {
		level |= levelBridge
	}
	dst, body := beginPacket(dst, TypeConnect)
	dst = append(appendField(dst, v.protocolName()), level, flags)
	dst = binary.BigEndian.AppendUint16(dst, c.KeepAlive)
	dst = appendField(c.Properties.appendTo(dst, v), c.ClientID)
	if c.Will != nil {
		dst = c.Will.Properties.appendTo(dst, v)
		dst = appendField(appendField(dst, c.Will.Topic), c.Will.Payload)
	}
	if flags&connectUsername != 0 {
		dst = appendField(dst, c.Username)
	}
	if flags&connectPassword != 0 {
		dst = appendField(dst, c.Password)
	}
	return endPacket(dst, body)
}

func (c *Connect) flags() byte {
	flags := flagIf(c.CleanStart, connectCleanStart) |
		flagIf(c.HasUsername || c.Username != "", connectUsername) |
		flagIf(c.HasPassword || len(c.Password) > 0, connectPassword)
	if c.Will != nil {
		flags |= connectWill | c.Will.QoS<<willQoSShift&connectWillQoS | flagIf(c.Will.Retain, connectWillRetain)
	}
	return flags
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

package codec_test

import (
	"fmt"
	"log"

	"github.com/weirmq/weir/core/codec"
)

// Encode two packets, then read them back from one buffer.
func Example() {
	publish := &codec.Publish{
		Topic: []byte("kitchen/temperature"), Payload: []byte("21.5"), QoS: 1, PacketID: 1,
		Properties: codec.Properties{}.AddNumber(codec.PropMessageExpiry, 60),
	}
	buf := publish.Append(nil, codec.V5)
	buf = codec.Pingreq{}.Append(buf, codec.V5)

	for {
		frame, size, err := codec.Split(buf, 1<<20)
		if err != nil {
			log.Fatal(err)
		}
		if size == 0 || size > len(buf) {
			break // read more from the connection
		}
		buf = buf[size:]

		packet, err := codec.Decode(frame, codec.V5)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(packet.Type())
		if p, ok := packet.(*codec.Publish); ok {
			expiry, _ := p.Properties.Number(codec.PropMessageExpiry)
			fmt.Printf("  %s = %s, for %d s\n", p.Topic, p.Payload, expiry)
		}
	}
	// Output:
	// PUBLISH
	//   kitchen/temperature = 21.5, for 60 s
	// PINGREQ
}

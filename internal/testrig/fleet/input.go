package fleet

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/weirmq/weir/core/codec"
)

// input reads one connection on a goroutine of its own.
type input struct {
	// packets has those of one read at a time, and is closed at the end.
	packets chan []codec.Packet
	// malformed is then set if the broker sent something that is no packet.
	malformed error
	close     func()
}

// startReading closes conn when ctx ends.
func startReading(ctx context.Context, conn net.Conn, version codec.Version) *input {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	in := &input{packets: make(chan []codec.Packet)}
	in.close = func() {
		cancel()
		for range in.packets { // until the goroutine has ended
			continue
		}
	}
	go func() {
		defer close(in.packets)
		if err := in.read(conn, version); err != nil {
			in.malformed = fmt.Errorf("malformed input: %w", err)
		}
	}()
	return in
}

// read returns nil when the connection ends, which a crash may do at any byte.
func (in *input) read(conn net.Conn, version codec.Version) error {
	var buffer []byte
	for room := 512; ; {
		buffer = slices.Grow(buffer, room)
		n, ended := conn.Read(buffer[len(buffer):cap(buffer)])
		if n >= room {
			room = min(4*room, 32<<10)
		}
		buffer = buffer[:len(buffer)+n]
		packets, rest, err := decodeAll(buffer, version)
		if len(packets) > 0 {
			buffer = append(buffer[:0], rest...)
			in.packets <- packets
		}
		if err != nil || ended != nil {
			return err
		}
	}
}

func decodeAll(data []byte, version codec.Version) (packets []codec.Packet, rest []byte, err error) {
	for {
		frame, size, err := codec.Split(data, codec.MaxPacketSize)
		if err != nil || size == 0 || size > len(data) {
			return packets, data, err
		}
		frame.Body = bytes.Clone(frame.Body)
		p, err := codec.Decode(frame, version)
		if err != nil {
			return packets, data, err
		}
		packets, data = append(packets, p), data[size:]
	}
}

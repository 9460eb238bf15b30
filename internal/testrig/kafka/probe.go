package kafka

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"
)

// answers asks for the versions of the API, which a broker tells only once it
// has caught up and may lead partitions.
func (s site) answers() error {
	clients, err := net.DialTimeout("tcp", s.clients, time.Second)
	if err != nil {
		return err
	}
	defer clients.Close()
	conn, err := net.DialTimeout("tcp", s.internal, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	const apiVersions, correlation = 18, 7
	if err := conn.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return err
	}
	// Length, API key, its version, correlation ID, and an empty client ID.
	if _, err := conn.Write([]byte{0, 0, 0, 10, 0, apiVersions, 0, 0, 0, 0, 0, correlation, 0, 0}); err != nil {
		return err
	}
	var head [8]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return err
	}
	if binary.BigEndian.Uint32(head[4:]) != correlation {
		return fmt.Errorf("%s does not answer as Kafka does", conn.RemoteAddr())
	}
	return nil
}

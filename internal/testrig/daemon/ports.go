package daemon

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports are below those that the system hands out, which any connection or
// listener could take while a server starts or is down.
const firstPort, ports = 20_000, 12_000

// reserved has a UDP socket on each port that this program was given. Servers need
// only the TCP one, and tests that run side by side keep off each other's that way.
var reserved struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreeAddresses returns n loopback addresses that nothing holds, and that no test is
// given again while this program runs.
func FreeAddresses(n int) (addresses []string, _ error) {
	const mostFailures = 100
	for failures := 0; len(addresses) < n; {
		address := fmt.Sprint("127.0.0.1:", firstPort+rand.IntN(ports))
		if err := reserve(address); err == nil {
			addresses = append(addresses, address)
		} else if failures++; failures == mostFailures {
			return nil, err
		}
	}
	return addresses, nil
}

func reserve(address string) error {
	socket, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	reserved.Lock()
	defer reserved.Unlock()
	reserved.sockets = append(reserved.sockets, socket)
	return listener.Close()
}

//go:build !linux

package link

import "net"

// poller has nothing to do here: every connection has a pump.
type poller struct{}

func (*poller) poll()    {}
func (*poller) close()   {}
func park(net.Conn) Port { return nil }

package cli

import (
	"errors"
	"fmt"
	"net"
	"syscall"
)

// explainBind adds the fix to a failure to listen, and leaves other errors alone.
func explainBind(err error) error {
	const windowsAddressInUse = syscall.Errno(10048)
	if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "listen" {
		return err
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE), errors.Is(err, windowsAddressInUse):
		return fmt.Errorf("%w; stop the program that has the port (another broker?), or set this key to a free one", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w; choose a port from 1024 up, or grant CAP_NET_BIND_SERVICE", err)
	}
	return fmt.Errorf("%w; set this key to an address of this machine", err)
}

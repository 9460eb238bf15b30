package control

import (
	"fmt"
	"net/netip"
	"strings"
)

// ParseNetwork reads an IP address or a CIDR range as an operator writes it. IPv4
// comes out as such, which is how clients' addresses are reported.
func ParseNetwork(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	network, err := netip.ParsePrefix(text)
	if address, unreadable := netip.ParseAddr(text); unreadable == nil {
		network, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return netip.Prefix{}, Refusal(fmt.Sprintf("%.60q is not an IP address or a range, such as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32", text))
	}
	const mapping = 96 // the bits before an IPv4 address in ::ffff:192.0.2.7
	if network.Addr().Is4In6() && network.Bits() >= mapping {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mapping)
	}
	return network.Masked(), nil
}

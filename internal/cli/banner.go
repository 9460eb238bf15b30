package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/admin"
	"github.com/weirmq/weir/internal/admin/api"
)

var schemes = map[string]string{"tcp": "mqtt", "tls": "mqtts", "ws": "ws", "wss": "wss"}

// banner says where the broker listens, and gives commands that work against
// it as they stand.
func banner(o core.Options, addr func(listener string) net.Addr, adminURL, tokenPlace, console string) string {
	var text strings.Builder
	if c := o.Cluster; c != nil {
		fmt.Fprintf(&text, "Weir %s is running as node %q of cluster %q, with its data in Kafka (%s) and Redis (%s)\n",
			buildVersion(), c.NodeID, c.Name, strings.Join(c.Kafka.Brokers, ", "), strings.Join(c.Redis.Addresses, ", "))
	} else {
		fmt.Fprintf(&text, "Weir %s is running, with its data in %s\n", buildVersion(), o.DataDir)
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	var open net.Addr
	for _, listener := range o.Listeners {
		url := schemes[listener.Type] + "://" + addr(listener.Name).String() + webSocketPath(listener)
		auth := cmp.Or(listener.Auth, &o.Auth)
		admits := "anyone may connect"
		switch {
		case !auth.Anonymous && len(auth.Chain) > 0:
			admits = "checked by " + strings.Join(auth.Chain, ", ")
		case listener.ClientCAFile != "" && !listener.ClientCertOptional:
			admits = "needs a client certificate"
		case listener.ProxyProtocol:
			admits = "anyone may connect through a proxy"
		case open == nil && listener.Type == "tcp":
			open = addr(listener.Name)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", listener.Name, url, admits)
	}
	fmt.Fprintf(table, "  admin\t%s\t/healthz /readyz /metrics /api/v1\n", adminURL)
	table.Flush()
	fmt.Fprintf(&text, "The API's token is in %s\n", tokenPlace)

	fmt.Fprintf(&text, "\n%s\n", console)

	text.WriteString("\nTry, each in a terminal of its own:\n")
	if open != nil {
		var where string
		if address := net.JoinHostPort(admin.Reachable(open)); address != defaultBroker {
			where = " --url " + shellWord(address)
		}
		fmt.Fprintf(&text, "  %s sub%s \"hello/#\"\n", shellWord(os.Args[0]), where)
		fmt.Fprintf(&text, "  %s pub%s hello/weir \"it works\"\n", shellWord(os.Args[0]), where)
	}
	fmt.Fprintf(&text, "  curl %s/metrics\n", adminURL)
	return text.String()
}

func webSocketPath(listener core.Listener) string {
	if !strings.HasPrefix(listener.Type, "ws") {
		return ""
	}
	return cmp.Or(listener.Path, "/mqtt")
}

// boundListeners gives the API what the banner tells a reader.
func boundListeners(listeners []core.Listener, addr func(listener string) net.Addr) []api.Listener {
	bound := make([]api.Listener, len(listeners))
	for i, l := range listeners {
		bound[i] = api.Listener{Name: l.Name, Type: l.Type, Address: addr(l.Name).String(), Path: webSocketPath(l)}
	}
	return bound
}

// shellWord quotes what a shell would split or expand.
func shellWord(word string) string {
	if strings.ContainsAny(word, " \t[]()*?$&;'\"") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

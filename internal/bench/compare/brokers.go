package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench/proc"
)

const (
	weirName      = "Weir"
	mosquittoName = "Mosquitto"
	flashMQName   = "FlashMQ"
	relayName     = "relay"
)

var everyone = []string{weirName, mosquittoName, flashMQName, relayName}

// contender is a broker in one configuration. Of a broker's variants, the best
// stands for it.
type contender struct {
	broker, variant  string
	program, version string
	// args come before the name of the configuration file.
	args      []string
	configure func(site) string
	// transport, if set, replaces that of -transport.
	transport string
	env       []string
}

// site is where one run's broker lives.
type site struct {
	dir, user         string
	transport         string
	port, sparePort   int
	certFile, keyFile string // empty without TLS
}

func (s site) secure() bool    { return s.transport == "tls" || s.transport == "wss" }
func (s site) webSocket() bool { return strings.HasPrefix(s.transport, "ws") }

// findContenders returns Weir first, if it takes part.
func findContenders(o *options, stderr io.Writer) ([]contender, error) {
	known := []struct {
		name, versionArg string
		places           []string
		variants         []contender
	}{
		{"weir", "version", []string{o.weir}, []contender{
			{broker: weirName, args: []string{"serve", "--config"}, configure: weirConfig},
		}},
		{"mosquitto", "-h", []string{"mosquitto", "/usr/sbin/mosquitto"}, []contender{
			{broker: mosquittoName, variant: "(nodelay on)", args: []string{"-c"}, configure: mosquittoConfig(true)},
			{broker: mosquittoName, variant: "(nodelay off)", args: []string{"-c"}, configure: mosquittoConfig(false)},
		}},
		{"flashmq", "--version", []string{"flashmq"}, []contender{
			{broker: flashMQName, args: []string{"--config-file"}, configure: flashMQConfig},
		}},
	}
	var contenders []contender
	unknown := slices.DeleteFunc(slices.Clone(o.brokers), func(name string) bool { return name == relayName })
	for _, k := range known {
		named := slices.Contains(o.brokers, k.name)
		if len(o.brokers) > 0 && !named {
			continue
		}
		unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == k.name })
		program, err := findProgram(k.places)
		if err != nil && (named || k.name == "weir") {
			return nil, fmt.Errorf("find %s: %w", k.name, err)
		} else if err != nil {
			fmt.Fprintf(stderr, "%s is not on PATH, and is left out\n", k.name)
			continue
		}
		version := askVersion(program, k.versionArg)
		for _, c := range k.variants {
			c.program, c.version = program, version
			contenders = append(contenders, c)
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("-brokers takes weir, mosquitto, flashmq and relay, not %q", unknown[0])
	}
	if len(o.brokers) > 0 && !slices.Contains(o.brokers, relayName) || o.transport != "tcp" || o.variation.qos == 2 {
		return contenders, nil
	}
	self, err := os.Executable()
	return append(contenders, contender{broker: relayName, program: self, configure: relayConfig}), err
}

func relayConfig(s site) string { return fmt.Sprintf(`{"RelayPort": %d}`, s.port) }

func findProgram(places []string) (program string, err error) {
	for _, place := range places {
		if program, err = exec.LookPath(place); err == nil {
			return filepath.Abs(program)
		}
	}
	return "", err
}

// versionPattern finds the word after the program's name and any "version".
var versionPattern = regexp.MustCompile(`(?i)^\S+ (?:version )?([^\s,]+)`)

func askVersion(program, arg string) string {
	output, _ := exec.Command(program, arg).Output() // Mosquitto's help exits with 3
	if match := versionPattern.FindSubmatch(output); match != nil {
		return string(match[1])
	}
	return "of unknown version"
}

// weirConfig leaves every setting at its default. The spare port is for /readyz.
func weirConfig(s site) string {
	listener := fmt.Sprintf(`type: %s, address: "127.0.0.1:%d"`, s.transport, s.port)
	if s.certFile != "" {
		listener += fmt.Sprintf(", cert_file: %q, key_file: %q", s.certFile, s.keyFile)
	}
	return fmt.Sprintf("data_dir: %q\nlisteners: {plain: {%s}}\nadmin: {address: \"127.0.0.1:%d\"}\n",
		filepath.Join(s.dir, "data"), listener, s.sparePort)
}

func mosquittoConfig(noDelay bool) func(site) string {
	return func(s site) string {
		config := fmt.Sprintf(`user %s
allow_anonymous true
connection_messages false
set_tcp_nodelay %t
max_queued_messages 0
max_inflight_messages 1000
`, s.user, noDelay)
		if s.webSocket() { // Mosquitto 2.0 does not start with only such a listener
			config += fmt.Sprintf("listener %d 127.0.0.1\n", s.sparePort)
		}
		config += fmt.Sprintf("listener %d 127.0.0.1\n", s.port)
		if s.webSocket() {
			config += "protocol websockets\nsocket_domain ipv4\n"
		}
		if s.certFile != "" {
			config += fmt.Sprintf("certfile %s\nkeyfile %s\n", s.certFile, s.keyFile)
		}
		return config
	}
}

func flashMQConfig(s site) string {
	listener := "protocol mqtt"
	if s.webSocket() {
		listener = "protocol websockets"
	}
	if s.certFile != "" {
		listener += fmt.Sprintf("\n  fullchain %s\n  privkey %s", s.certFile, s.keyFile)
	}
	return fmt.Sprintf(`thread_count 1
allow_anonymous true
log_level warning
rlimit_nofile %d
max_qos_msg_pending_per_client 65535
max_qos_bytes_pending_per_client 1073741824
client_max_write_buffer_size 1073741824
listen {
  inet_protocol ip4
  inet4_bind_address 127.0.0.1
  port %d
  tcp_nodelay true
  %s
}
`, proc.DescriptorLimit(), s.port, listener)
}

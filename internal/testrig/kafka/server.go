package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// Options vary a Kafka. The zero value serves plain text to anyone.
type Options struct {
	// Properties are further lines of server.properties; they override the defaults.
	Properties []string
	// CertFile and KeyFile (PEM, PKCS #8) make clients use TLS.
	CertFile, KeyFile string
	// ClientCAFile makes them show a certificate as well.
	ClientCAFile string
	// Username and Password make them log in, by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
	Username, Password string
	// Advertise is the host:port that clients are sent to, such as a proxy's.
	Advertise string
	// Fast makes it run as in production, for a slower start and a larger heap.
	Fast bool

	// clusterID is what the brokers of one cluster have in common.
	clusterID string
}

// Ports is how many addresses a Kafka listens on: one for clients, one for its
// controller, and a plain one for itself.
const Ports = 3

// defaults make one small broker that starts, deletes and compacts promptly.
var defaults = []string{
	"process.roles=broker,controller",
	"node.id=1",
	"controller.listener.names=CONTROLLER",
	"inter.broker.listener.name=INTERNAL",
	"auto.create.topics.enable=false",
	"offsets.topic.replication.factor=1",
	"offsets.topic.num.partitions=1",
	"transaction.state.log.replication.factor=1",
	"transaction.state.log.min.isr=1",
	"transaction.state.log.num.partitions=1",
	"group.initial.rebalance.delay.ms=0",
	"num.network.threads=2",
	"num.io.threads=4",
	"log.index.size.max.bytes=1048576",
	"log.initial.task.delay.ms=500",
	"log.retention.check.interval.ms=1000",
	"log.segment.delete.delay.ms=500",
	"log.cleaner.backoff.ms=500",
	"log.cleaner.dedupe.buffer.size=8388608",
	// After a kill, the broker may not register again until its old session has run out.
	"broker.heartbeat.interval.ms=500",
	"broker.session.timeout.ms=6000",
}

// Daemon describes a one-broker Kafka that keeps its files in dir and listens on
// Ports addresses.
func Daemon(dir string, addresses []string, o Options) daemon.Server {
	s := site{Options: o, dir: dir, clients: addresses[0], controller: addresses[1], internal: addresses[2]}
	return daemon.Server{Name: "Kafka", Dir: dir, Addresses: addresses, Prepare: s.prepare, Answers: s.answers}
}

type site struct {
	Options
	dir, clients, controller, internal string
}

func (s site) prepare(ctx context.Context) (*exec.Cmd, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, fmt.Errorf("running Kafka needs Java 17 or newer, which `make test-tools` installs: %w", err)
	}
	jars, err := Fetch(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	properties, err := s.properties()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(s.dir, "server.properties")
	if err := os.WriteFile(file, []byte(strings.Join(properties, "\n")+"\n"), 0o600); err != nil {
		return nil, err
	}
	common := []string{
		"-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-cp", filepath.Join(jars, "*"),
	}
	// These make a start cheap. A JVM that lacks one does without it.
	flags := []string{
		"-Xms128m", "-Xmx768m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:+UseTransparentHugePages",
	}
	if _, err := os.Stat(filepath.Join(s.dir, "data", "meta.properties")); err != nil {
		format := exec.CommandContext(ctx, java, slices.Concat(flags, common, s.formatArgs(file))...)
		if output, err := format.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("format Kafka's folder, with Java 17 or newer: %w\n%s", err, output)
		}
	}
	if s.Fast {
		flags = []string{"-Xms512m", "-Xmx1g"}
	}
	return exec.Command(java, slices.Concat(flags, common, []string{"kafka.Kafka", file})...), nil
}

func (s site) formatArgs(file string) []string {
	args := []string{"kafka.tools.StorageTool", "format", "--config", file, "--cluster-id", cmp.Or(s.clusterID, rand.Text())}
	if s.Username != "" {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, s.Username, s.Password))
		}
	}
	return args
}

func (s site) properties() ([]string, error) {
	protocol, security, err := s.security()
	return slices.Concat(defaults, []string{
		"log.dirs=" + filepath.ToSlash(filepath.Join(s.dir, "data")),
		"controller.quorum.voters=1@" + s.controller,
		fmt.Sprintf("listeners=CLIENTS://%s,INTERNAL://%s,CONTROLLER://%s", s.clients, s.internal, s.controller),
		fmt.Sprintf("advertised.listeners=CLIENTS://%s,INTERNAL://%s", cmp.Or(s.Advertise, s.clients), s.internal),
		"listener.security.protocol.map=INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,CLIENTS:" + protocol,
	}, security, s.Properties), err
}

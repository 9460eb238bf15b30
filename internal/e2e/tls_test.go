//go:build unix

package e2e

import (
	"crypto/tls"
	"fmt"
	"os"
	"syscall"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// tlsBroker is a broker whose tls and wss listeners require a client certificate.
type tlsBroker struct {
	*weir.Broker
	ca, server *certs.Cert
	crlFile    string
}

func startTLSBroker(t *testing.T) tlsBroker {
	t.Helper()
	weir.Binary(t)
	ca := certs.NewCA(t, "root")
	b := tlsBroker{ca: ca, server: ca.Leaf("first"), crlFile: ca.CRLFile()}
	rsa := ca.RSALeaf("rsa")
	b.Broker = weir.Start(t, weir.Options{Config: fmt.Sprintf(`
listeners:
  tls: &tls
    type: tls
    address: 127.0.0.1:0
    cert_file: %q
    key_file: %q
    certificates: [{cert_file: %q, key_file: %q}]
    client_ca_file: %q
    crl_file: %q
  wss: {<<: *tls, type: wss, path: /secure}
`, b.server.CertFile, b.server.KeyFile, rsa.CertFile, rsa.KeyFile, ca.CertFile, b.crlFile)})
	return b
}

// dial connects with a certificate. It returns the client and the name in the
// server's certificate, or nil and "" if the broker turned it away.
func (b tlsBroker) dial(t *testing.T, device *certs.Cert) (*wire.Client, string) {
	t.Helper()
	conn, err := tls.Dial("tcp", b.Addr("tls"), b.ca.ClientConfig(device))
	check(t, err)
	client := wire.New(t, conn, codec.V5)
	// In TLS 1.3 a client learns of a refusal only when it reads.
	_ = client.Write(&codec.Connect{Version: codec.V5, CleanStart: true})
	if _, err := client.Read(); err != nil {
		return nil, ""
	}
	return client, conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestClientCertificatesWithOtherProjectsClients(t *testing.T) {
	b := startTLSBroker(t)
	device := b.ca.Intermediate("factory").Leaf("device")
	publish := func(args ...string) *weir.Process {
		return tool(t, "mosquitto_pub", b.Addr("tls"), append(args, "--cafile", b.ca.CertFile, "-q", "1", "-r", "-t", "state")...)
	}
	finish(t, publish("-m", "trusted", "--cert", device.CertFile, "--key", device.KeyFile))
	stranger := certs.NewCA(t, "other").Leaf("stranger")
	for _, args := range [][]string{{"-m", "anonymous"}, {"-m", "stranger", "--cert", stranger.CertFile, "--key", stranger.KeyFile}} {
		if publish(args...).Wait() == 0 {
			t.Errorf("%s was let in", args[1])
		}
	}

	subscriber := tool(t, "mosquitto_sub", b.Addr("tls"), "--cafile", b.ca.CertFile, "--cert", device.CertFile, "--key", device.KeyFile, "-t", "state", "-C", "1")
	if got := finish(t, subscriber); got != "trusted\n" {
		t.Errorf("got %q", got)
	}

	onlyRSA := b.ca.ClientConfig(device)
	onlyRSA.MaxVersion, onlyRSA.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}
	browser := connectPaho3(t, mqtt.NewClientOptions().AddBroker("wss://"+b.Addr("wss")+"/secure").SetTLSConfig(onlyRSA))
	complete(t, browser.Subscribe("state", 1, nil))
	browser.expect(t, 1, "trusted")
}

func TestCertificatesAreReloadedWithAClientConnected(t *testing.T) {
	b := startTLSBroker(t)
	device, stolen := b.ca.Leaf("device"), b.ca.Leaf("stolen")
	serves := func(device *certs.Cert) string {
		_, name := b.dial(t, device)
		return name
	}
	install := func(name string) {
		next := b.ca.Leaf(name)
		check(t, os.Rename(next.CertFile, b.server.CertFile))
		check(t, os.Rename(next.KeyFile, b.server.KeyFile))
	}
	connected, _ := b.dial(t, device)
	connected.Subscribe("news", 1)
	if got := serves(stolen); got != "first" {
		t.Fatalf("the server is %q", got)
	}

	install("second")
	check(t, os.WriteFile(b.crlFile, b.ca.CRL(stolen), 0o600))
	b.Process.Signal(syscall.SIGHUP)
	b.AwaitLog("SIGHUP: certificates reloaded")
	if good, revoked := serves(device), serves(stolen); good != "second" || revoked != "" {
		t.Fatalf("after SIGHUP a good client gets %q and a revoked one %q", good, revoked)
	}

	check(t, os.WriteFile(b.server.CertFile, []byte("half a file"), 0o600))
	b.Process.Signal(syscall.SIGHUP)
	b.AwaitLog("keeps its old certificates")
	if got := serves(device); got != "second" {
		t.Fatalf("after a bad reload the server is %q", got)
	}

	install("third")
	eventually(t, "the new files are noticed without a signal", func() bool { return serves(device) == "third" })
	publisher, _ := b.dial(t, device)
	publisher.Publish(message("news", "still here", false))
	expectMessage(t, connected, message("news", "still here", false))
}

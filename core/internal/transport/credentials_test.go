package transport

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"slices"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
)

// admits also reads a byte, by which the client takes its session ticket.
func (s *server) admits(config *tls.Config) (Peer, tls.ConnectionState) {
	s.t.Helper()
	client := tls.Client(s.dial(""), config)
	must(s.t, client.Handshake())
	accepted := s.handled()
	send(s.t, accepted.Conn, "x")
	expect(s.t, client, "x")
	return accepted.Peer, client.ConnectionState()
}

func (s *server) refuses(config *tls.Config) error {
	s.t.Helper()
	// In TLS 1.3 the client's handshake ends before the server has judged it.
	_ = tls.Client(s.dial(""), config).Handshake()
	err := s.abandoned()
	if err == nil {
		s.t.Fatal("a refusal passed for a health check")
	}
	return err
}

func (s *server) refusesAsRevoked(config *tls.Config, want *certs.Cert) {
	s.t.Helper()
	err := s.refuses(config)
	if revoked, ok := errors.AsType[*revokedError](err); !ok || !revoked.certificate.Equal(want.X509) {
		s.t.Fatalf("refused with %v, want the revocation of %s", err, want.X509.Subject)
	}
}

func TestChainsWithIntermediates(t *testing.T) {
	root := certs.NewCA(t, "root")
	issuing := root.Intermediate("policy").Intermediate("issuing")
	s := serve(t, Config{Type: "tls", Certificates: pairs(issuing.Leaf("server")), ClientCAFile: root.CertFile})
	peer, _ := s.admits(root.ClientConfig(issuing.Leaf("device")))
	var names []string
	for _, certificate := range peer.Chain {
		names = append(names, certificate.Subject.CommonName)
	}
	if !slices.Equal(names, []string{"device", "issuing", "policy", "root"}) || peer.ServerName != "localhost" {
		t.Fatalf("the chain is %q, for server %q", names, peer.ServerName)
	}
}

func TestClientCertificateIsRequiredUnlessOptional(t *testing.T) {
	ca := certs.NewCA(t, "devices")
	stranger := certs.NewCA(t, "devices").Leaf("stranger")

	required := serve(t, Config{Type: "tls", ClientCAFile: ca.CertFile})
	_ = required.refuses(required.ca.ClientConfig(nil))
	_ = required.refuses(required.ca.ClientConfig(stranger))

	optional := serve(t, Config{Type: "tls", ClientCAFile: ca.CertFile, ClientCertOptional: true})
	_ = optional.refuses(optional.ca.ClientConfig(stranger))
	if peer, _ := optional.admits(optional.ca.ClientConfig(nil)); peer.Chain != nil {
		t.Errorf("a client without a certificate has the chain %v", peer.Chain)
	}
	if peer, _ := optional.admits(optional.ca.ClientConfig(ca.Leaf("device"))); len(peer.Chain) != 2 {
		t.Errorf("the chain has %d certificates", len(peer.Chain))
	}
}

func TestRSAAndECDSASideBySide(t *testing.T) {
	ca := certs.NewCA(t, "root")
	s := serve(t, Config{Type: "tls", Certificates: pairs(ca.Leaf("ecdsa"), ca.RSALeaf("rsa"))})
	for want, suite := range map[string]uint16{
		"rsa":   tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		"ecdsa": tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
	} {
		config := ca.ClientConfig(nil)
		config.MaxVersion, config.CipherSuites = tls.VersionTLS12, []uint16{suite}
		if _, state := s.admits(config); state.PeerCertificates[0].Subject.CommonName != want {
			t.Errorf("a client that needs %s got %s", want, state.PeerCertificates[0].Subject)
		}
	}
}

func TestVersionsBeforeTLS12AreRefused(t *testing.T) {
	s := serve(t, Config{Type: "tls"})
	config := s.ca.ClientConfig(nil)
	config.MinVersion, config.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	_ = s.refuses(config)
}

func TestRevocation(t *testing.T) {
	root := certs.NewCA(t, "root")
	issuing := root.Intermediate("issuing")
	device := issuing.Leaf("device")
	der, _ := pem.Decode(issuing.CRL(device))
	for name, c := range map[string]struct {
		authorities, lists string
		revoked            *certs.Cert
	}{
		"leaf":                        {root.CertFile, newFile(t, root.CRL(), issuing.CRL(device)), device},
		"leaf in DER":                 {root.CertFile, newFile(t, der.Bytes), device},
		"intermediate":                {root.CertFile, root.CRLFile(issuing), issuing},
		"intermediate in the CA file": {newFile(t, issuing.PEM(), root.PEM()), root.CRLFile(issuing), issuing},
		"another leaf":                {root.CertFile, issuing.CRLFile(issuing.Leaf("other")), nil},
		"same serial, other issuer":   {root.CertFile, root.CRLFile(device), nil},
		"same name, other key":        {root.CertFile, certs.NewCA(t, "issuing").CRLFile(device), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, Config{Type: "tls", ClientCAFile: c.authorities, CRLFile: c.lists})
			if c.revoked == nil {
				s.admits(s.ca.ClientConfig(device))
			} else {
				s.refusesAsRevoked(s.ca.ClientConfig(device), c.revoked)
			}
		})
	}
}

func TestLeavingOutARevokedIntermediateDoesNotHelp(t *testing.T) {
	root := certs.NewCA(t, "root")
	policy := root.Intermediate("policy")
	issuing := policy.Intermediate("issuing")
	s := serve(t, Config{Type: "tls", ClientCAFile: newFile(t, issuing.PEM(), root.PEM()), CRLFile: root.CRLFile(policy)})
	alone := issuing.Leaf("device").TLS()
	alone.Certificate = alone.Certificate[:1]
	config := s.ca.ClientConfig(nil)
	config.Certificates = []tls.Certificate{alone}
	s.refusesAsRevoked(config, policy)
}

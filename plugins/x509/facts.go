package x509

import (
	"crypto/x509"
	"fmt"
	"sync"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

// factsOf returns a certificate's placeholders. sans are those that the rule matched.
func factsOf(leaf *sdk.Certificate, sans []string) grant.Facts {
	// Most configurations need no more than the broker's summary.
	parsed := sync.OnceValue(func() *x509.Certificate {
		certificate, _ := x509.ParseCertificate(leaf.GetDer()) // without one, there are no values
		return certificate
	})
	return func(name string) ([]string, bool) {
		switch name {
		case "cn":
			return []string{leaf.GetCn()}, true
		case "san":
			return sans, true
		case "fingerprint":
			return []string{leaf.GetFingerprint()}, true
		}
		detail, known := details[name]
		if !known || parsed() == nil {
			return nil, known
		}
		return detail(parsed()), true
	}
}

var details = map[string]func(*x509.Certificate) []string{
	"san.dns":    func(c *x509.Certificate) []string { return c.DNSNames },
	"san.email":  func(c *x509.Certificate) []string { return c.EmailAddresses },
	"san.ip":     func(c *x509.Certificate) []string { return texts(c.IPAddresses) },
	"san.uri":    func(c *x509.Certificate) []string { return texts(c.URIs) },
	"subject.o":  func(c *x509.Certificate) []string { return c.Subject.Organization },
	"subject.ou": func(c *x509.Certificate) []string { return c.Subject.OrganizationalUnit },
	"serial":     func(c *x509.Certificate) []string { return []string{c.SerialNumber.Text(16)} },
}

func texts[T fmt.Stringer](values []T) (texts []string) {
	for _, value := range values {
		texts = append(texts, value.String())
	}
	return texts
}

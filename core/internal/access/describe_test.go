package access

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func TestOperatorSeesTheRatesAndTheCertificate(t *testing.T) {
	r := connecting("closed")
	r.Peer.Chain = deviceChain(t)
	limits := &sdk.RateLimits{MessagesPerSecond: 1, BytesPerSecond: 2, MessagesOutPerSecond: 3, BytesOutPerSecond: 4}
	grant, cert := ask(t, start(t, chainOf(grants(&sdk.Grant{Limits: limits}))), r, codec.Success).Grant.Describe()
	if want := (control.Grant{MessagesPerSecond: 1, BytesPerSecond: 2, MessagesOutPerSecond: 3, BytesOutPerSecond: 4}); !reflect.DeepEqual(grant, want) {
		t.Errorf("the grant is %+v", grant)
	}
	want := &control.Certificate{
		CommonName: "device", Fingerprint: fmt.Sprintf("%x", sha256.Sum256(r.Peer.Chain[0].Raw)),
		Names: []string{"localhost", "127.0.0.1", "::1"}, Issuers: []string{"issuing", "root"},
	}
	if !reflect.DeepEqual(cert, want) {
		t.Errorf("the certificate is %+v", cert)
	}
}

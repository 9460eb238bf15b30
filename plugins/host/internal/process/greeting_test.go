//go:build unix

package process

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestAGreetingWithACertificateIsRefused(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	check(t, err)
	p := script(t, `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc|`+base64.RawStdEncoding.EncodeToString(certificate)+`"; exec cat`)
	_, err = newSupervisor(p, never).Start(t.Context(), &sdktest.Host{}, &sdk.InitRequest{})
	contains(t, err, "serve without TLS")
}

func TestTheGreetingMayFollowAnUnfinishedLine(t *testing.T) {
	t.Parallel()
	for _, words := range []string{"loading...", "50"} {
		r := start(t, script(t, `echo 'soon 1|1|unix|/absent|grpc| follows'; printf `+words+`; exec "$PROBE"`), &sdk.InitRequest{})
		eventually(t, words+" is logged", func() bool { return strings.Contains(r.recorder.Log(), "level=INFO msg="+words+" from=stdout") })
		contains(t, r.recorder.Log(), "grpc| follows")
	}
}

func TestTheSocketAvoidsAFolderThatNoGreetingCanName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a|b", "a\nb", "caf\xe9"} {
		folder, err := os.MkdirTemp("/tmp", name)
		if err != nil {
			continue // not every file system takes such a name
		}
		if root := socketRoot([]string{folder, "/tmp"}); root != "/tmp" {
			t.Errorf("it goes in %q", root)
		}
		check(t, os.Remove(folder))
	}
}

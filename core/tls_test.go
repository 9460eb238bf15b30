package core

import (
	"bytes"
	"os"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
)

func TestClientTLSReadsFilesSavedOnWindows(t *testing.T) {
	ca := certs.NewCA(t, "root")
	own := ca.Leaf("node")
	for _, path := range []string{ca.CertFile, own.CertFile, own.KeyFile} {
		text, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	files := &ClientTLS{CAFile: ca.CertFile, CertFile: own.CertFile, KeyFile: own.KeyFile}
	config := files.config(func(key string, err error) { t.Fatalf("%s: %v", key, err) })
	if !config.RootCAs.Equal(ca.ClientConfig(nil).RootCAs) {
		t.Error("the authority is not the one trusted")
	}
	if pair, _ := config.GetClientCertificate(nil); pair.Leaf.Subject.CommonName != "node" {
		t.Errorf("the certificate is that of %s", pair.Leaf.Subject)
	}
}

package plugintest

import (
	"path/filepath"
	"strings"
	"testing"
)

func FuzzFile(f *testing.F) {
	f.Add(`config: {a: 1}
store: {k: v}
http: [{request: {url: x}, response: {status: 200, body: {base64: eA==}}}]
tests:
  - name: one
    authenticate: {client: {id: a, cert: {sans: [b]}}, password: p}
    expect: {decision: allow, grant: {publish: {allow: [a]}}}
  - steps: [{authorize: {action: publish, qos: 1}, expect_error: x}]
`)
	path := filepath.Join(f.TempDir(), "tests.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") { // that key would have it read others
			return
		}
		write(t, path, text)
		if _, err := Read(path); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the file is not named in: %v", err)
		}
	})
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestAPIOverTLSWithAConfiguredToken(t *testing.T) {
	const token = "a-configured-token"
	ca := certs.NewCA(t, "operators")
	own := ca.Leaf("admin")
	b := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf("admin: {token: %s, cert_file: %q, key_file: %q}\n", token, own.CertFile, own.KeyFile)})
	if _, err := os.Stat(filepath.Join(b.DataDir, "admin-token")); err == nil {
		t.Error("a second token was made")
	}
	elsewhere, address := t.TempDir(), "https://"+b.Admin()
	remote := func(env string, args ...string) *exec.Cmd {
		command := b.Ctl(append([]string{"whoami"}, args...)...)
		command.Dir, command.Env = elsewhere, append(command.Env, strings.Fields(env)...)
		return command
	}
	works := func(command *exec.Cmd) bool {
		p := weir.Spawn(t, command)
		return p.Wait() == 0 && strings.Contains(p.Stdout.String(), "root")
	}
	// As PowerShell's > saves it.
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token+"\r\n", ""), "\x00") + "\x00"
	check(t, os.WriteFile(filepath.Join(elsewhere, "token"), []byte(utf16), 0o600))
	const variable = "WEIR_ADMIN__TOKEN=" + token
	for _, command := range []*exec.Cmd{
		b.Ctl("whoami", "--config", "weir.yaml", "--ca-file", ca.CertFile),
		remote("", "--url", address+"/api/v1/", "--ca-file", ca.CertFile, "--token-file", "token"),
		remote(variable, "--url", address, "--ca-file", ca.CertFile),
	} {
		if !works(command) {
			t.Errorf("%s failed", command)
		}
	}
	expectFailure(t, remote(variable+"x", "--url", address, "--ca-file", ca.CertFile), "401")
	expectFailure(t, remote("", "--url", address, "--ca-file", ca.CertFile), "no token", "--token-file")
	expectFailure(t, remote(variable, "--url", address), "not trusted", "--ca-file")
	expectFailure(t, remote(variable, "--url", b.Admin()), "HTTPS")

	next := certs.NewCA(t, "next")
	renewed := next.Leaf("admin")
	check(t, os.Rename(renewed.CertFile, own.CertFile))
	check(t, os.Rename(renewed.KeyFile, own.KeyFile))
	eventually(t, "the renewed certificate is served", func() bool { return works(remote(variable, "--url", address, "--ca-file", next.CertFile)) })
	if strings.Contains(b.Process.Stdout.String()+b.Process.Stderr.String(), token) {
		t.Error("the token was printed")
	}
}

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/plugins/basic"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

const passwdBcrypt = "$2b$04$qsVLEGL5KrsWNtl3uB3QPOk6eWnog5az2I1u7sGh/QPPe6lrLI/mm"

func runPasswd(stdin string, args ...string) (stdout string, err error) {
	var out strings.Builder
	command := newPasswdCommand()
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetArgs(args)
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SetErr(&strings.Builder{})
	err = command.Execute()
	return out.String(), err
}

func mustPasswd(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, err := runPasswd(stdin, args...)
	if err != nil {
		t.Fatalf("weir passwd %q: %v", args, err)
	}
	return stdout
}

func passwdContent(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPasswdKeepsWhatItDoesNotEdit(t *testing.T) {
	path := writeBenchFile(t, strings.ReplaceAll("\ufeff# staff\r\nold:H\r\n\r\n  a#b:H:{\"grant\":{\"publish\":\"a/#\"}} # no. #1\r\nlast : H", "H", passwdBcrypt))
	mustPasswd(t, "", "delete", path, "old")
	mustPasswd(t, "one\n", "change", path, "a#b", "--iterations", "4096")
	mustPasswd(t, "two\n", "add", path, "--client-id", "aa:bb", "--grant", `{"type": "device"}`)
	mustPasswd(t, "", "change", path, "--client-id", "aa:bb", "--keep-password", "--grant", "{}")

	got := regexp.MustCompile(`(\$scram\$\d+)[^:]+`).ReplaceAllString(passwdContent(t, path), "$1")
	want := "# staff\n\n" + `a#b:$scram$4096:{"grant":{"publish":{"allow":["a/#"]}}} # no. #1` + "\nlast : " + passwdBcrypt + "\n" + `:$scram$10000:{"client_id":"aa:bb"}` + "\n"
	if got != want {
		t.Errorf("the file is\n%s\nwant\n%s", got, want)
	}
	if got := mustPasswd(t, "", "list", path); got != "a#b\nlast\n\taa:bb\n" {
		t.Errorf("the list is %q", got)
	}
}

func TestPasswdTakesThePasswordAsShellsSendIt(t *testing.T) {
	for _, stdin := range []string{" pä ss ", " pä ss \n", "\ufeff pä ss \r\n"} {
		path := filepath.Join(t.TempDir(), "new")
		mustPasswd(t, stdin, "add", path, "alice", "--iterations", "4096")
		extension := basic.New()
		if _, err := new(sdktest.Host).Init(t.Context(), extension, `{"file":"p"}`, map[string]string{"p": passwdContent(t, path)}); err != nil {
			t.Fatal(err)
		}
		request := &sdk.AuthenticateRequest{Client: &sdk.Client{Username: "alice"}, Password: []byte(" pä ss ")}
		if response, err := extension.(sdk.Authenticator).Authenticate(t.Context(), request); response.GetDecision() != sdk.Decision_ALLOW {
			t.Errorf("after %q, a login gets %v, %v", stdin, response.GetDecision(), err)
		}
	}
}

func TestPasswdMistakesChangeNothing(t *testing.T) {
	content := "alice:" + passwdBcrypt
	path, broken := writeBenchFile(t, content), writeBenchFile(t, "#\nalice:s3cret")
	for _, mistake := range []struct {
		want, stdin string
		args        []string
	}{
		{"use `weir passwd change`", "x", []string{"add", path, "alice"}},
		{`has no user "bob"`, "x", []string{"change", path, "bob"}},
		{`has no user "alice" with client ID "c"`, "", []string{"delete", path, "alice", "--client-id", "c"}},
		{"not taken as an argument", "", []string{"add", path, "bob", "s3cret"}},
		{"a user, a --client-id or both", "x", []string{"add", path}},
		{"no password", "\n", []string{"add", path, "bob"}},
		{"more than one line", "s3cret\ns3cret\n", []string{"add", path, "bob"}},
		{"65,535 bytes", strings.Repeat("x", 1<<20), []string{"add", path, "bob"}},
		{"cannot have a colon or a line break", "x", []string{"add", path, "bob\nroot"}},
		{"cannot have a colon or a line break", "x", []string{"add", path, "#bob"}},
		{"from 4096", "x", []string{"add", path, "bob", "--iterations", "1"}},
		{`unknown key "publsh"`, "x", []string{"add", path, "bob", "--grant", `{"publsh":[]}`}},
		{"not a topic filter", "x", []string{"add", path, "bob", "--grant", `{"publish":"a+"}`}},
		{"nothing to change", "", []string{"change", path, "alice", "--keep-password"}},
		{"line 2: the password is not hashed", "x", []string{"add", broken, "bob"}},
		{"absent", "", []string{"delete", path + ".absent", "alice"}},
	} {
		if _, err := runPasswd(mistake.stdin, mistake.args...); err == nil || !strings.Contains(err.Error(), mistake.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gives %v, want %q", mistake.args, err, mistake.want)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 || passwdContent(t, path) != content {
		t.Errorf("the folder has %v, and the file %q", left, passwdContent(t, path))
	}
}

func TestPasswdEditsAtOnceAllLandBehindALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links and file modes")
	}
	path, link := writeBenchFile(t, ""), filepath.Join(t.TempDir(), "link")
	if os.Symlink(path, link) != nil || os.Chmod(path, 0o644) != nil {
		t.Fatal("cannot prepare the file")
	}
	var edits sync.WaitGroup
	for i := range 4 {
		edits.Go(func() {
			if _, err := runPasswd("x", "add", link, fmt.Sprint("user", i), "--iterations", "4096"); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || strings.Count(passwdContent(t, path), "user") != 4 {
		t.Errorf("the file is %v, %v with\n%s", info, err, passwdContent(t, path))
	}
}

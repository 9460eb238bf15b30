package process

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Program is host.Process.
type Program struct {
	Command []string
	Dir     string
	Env     []string
	SHA256  string
}

// inherited are the broker's variables that a plugin gets, in either case. The
// others may hold secrets.
var inherited = []string{
	"PATH", "HOME", "TMPDIR", "TZ", "ZONEINFO", "LANG", "LC_ALL", "LC_CTYPE",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	"GOMAXPROCS", "GODEBUG", "GOTRACEBACK", "GORACE", "GOCOVERDIR",
	"SYSTEMROOT", "PATHEXT", "TEMP", "TMP",
}

// command returns the command that starts the program, once it has been verified.
func (p Program) command() (*exec.Cmd, error) {
	if len(p.Command) == 0 || p.Command[0] == "" {
		return nil, errors.New("the command is empty; name a program, like [./my-plugin]")
	}
	path, err := p.find()
	if err == nil && p.SHA256 != "" {
		err = verify(path, p.SHA256)
	}
	if err != nil {
		return nil, err
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, strings.ToUpper(name))
	})
	return &exec.Cmd{Path: path, Args: p.Command, Dir: p.Dir, Env: append(env, p.Env...), SysProcAttr: apart()}, nil
}

func (p Program) find() (string, error) {
	name := p.Command[0]
	bare := filepath.Base(name) == name
	if !bare && !filepath.IsAbs(name) {
		absolute, err := filepath.Abs(filepath.Join(p.Dir, name))
		if err != nil {
			return "", err
		}
		name = absolute
	}
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
		return path, nil
	case bare:
		return "", fmt.Errorf("there is no program %q in PATH; for a file beside the configuration, write ./%[1]s", name)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no program %s; build it, or correct the command", name)
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%s may not be run; allow it with chmod +x", name)
	}
	return "", err
}

func verify(path, want string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("sha256: %w", err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return fmt.Errorf("sha256: %w", err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("%s has the SHA-256 %s, not %s; put the right file back, or change sha256 if you trust this one", path, got, want)
	}
	return nil
}

package admin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/sdk"
)

// The files in the data folder by which `weir ctl` finds its broker.
const (
	TokenFile = "admin-token"
	URLFile   = "admin-url"
)

// LocalToken returns the token in the data folder, which it makes if there is none.
func LocalToken(dataDir string) (string, error) {
	file := filepath.Join(dataDir, TokenFile)
	token, err := ReadLine(file)
	if token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = api.NewToken()
	return token, writeLine(file, token)
}

// Announce leaves the server's URL in the data folder.
func (s *Server) Announce(dataDir string) error {
	return writeLine(filepath.Join(dataDir, URLFile), s.URL())
}

// ReadLine reads a file of one line, however an editor has saved it.
func ReadLine(file string) (string, error) {
	data, err := os.ReadFile(file)
	text, notText := sdk.DecodeText(data)
	line := strings.TrimSpace(text)
	if notText != nil || strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one word of ASCII characters", file)
	}
	return line, err
}

// writeLine replaces a file whole, with one that only its owner can read.
func writeLine(file, line string) error {
	if was, _ := ReadLine(file); was == line {
		return nil
	}
	draft := file + ".new"
	_ = os.Remove(draft) // one left by a crash may have another mode
	opened, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = opened.WriteString(line + "\n")
	if err := errors.Join(err, opened.Sync(), opened.Close()); err != nil {
		return err
	}
	return os.Rename(draft, file)
}

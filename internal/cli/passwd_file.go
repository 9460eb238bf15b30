package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weirmq/weir/plugins/basic"
)

// passwdPatience is how long an edit waits for another one of the same file.
const passwdPatience = 10 * time.Second

func readPasswords(path string, mayBeAbsent bool) (*basic.File, error) {
	content, err := os.ReadFile(path)
	if err != nil && (!mayBeAbsent || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	file, err := basic.ParseFile(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// editPasswords replaces the file in one step, so that a broker or a crash finds
// the old content or the new. The draft is also the lock against other edits.
func editPasswords(path string, notes io.Writer, edit func(*basic.File) error) (err error) {
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	draft, err := createDraft(path + ".lock")
	if err != nil {
		return err
	}
	renamed := false
	defer func() {
		if !renamed {
			draft.Close()
			err = errors.Join(err, os.Remove(draft.Name()))
		}
	}()
	file, err := readPasswords(path, true)
	if err != nil {
		return err
	}
	if err := edit(file); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		if err := succeed(old, draft, notes); err != nil {
			return fmt.Errorf("%s would lose its owner, who may be the broker; run this as that user: %w", path, err)
		}
	}
	_, err = draft.Write(file.Bytes())
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	renamed = true
	return syncFolder(filepath.Dir(path))
}

func createDraft(path string) (*os.File, error) {
	for deadline := time.Now().Add(passwdPatience); ; time.Sleep(20 * time.Millisecond) {
		draft, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return draft, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%s is in the way; if no other `weir passwd` is running, remove it", path)
		}
	}
}

//go:build unix

package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// keeper runs its arguments until descriptor 3 reaches its end, which it does
// however the program that holds the other end dies. Then it removes folder $0,
// which a server that fails by itself keeps, for its log.
const keeper = `"$@" 3<&- & server=$!
{ read -r _ <&3; kill -9 $server; } & watcher=$!
wait $server
[ $? != 137 ] || rm -rf "$0"
kill $watcher 2>/dev/null`

// Disposable starts a server that lasts until Kill or the end of this program,
// even if that is killed. Its folder is then removed.
func (s Server) Disposable(ctx context.Context) (*Process, error) {
	held, leash, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	discard := func() { _ = leash.Close() }
	p, err := s.launch(ctx, &Process{end: discard}, func(command *exec.Cmd) error {
		command.Args = append([]string{"sh", "-c", keeper, s.Dir, command.Path}, command.Args[1:]...)
		command.Path, command.ExtraFiles = "/bin/sh", []*os.File{held}
		return startApart(command)
	})
	if err != nil {
		discard()
		return nil, errors.Join(err, os.RemoveAll(s.Dir))
	}
	return p, nil
}

// StartShielded is StartTied for a command that the terminal's Ctrl-C must not reach.
func StartShielded(command *exec.Cmd) error {
	tie(command)
	return startApart(command)
}

func startApart(command *exec.Cmd) error {
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.Setsid = true
	return command.Start()
}

// Up starts a server that outlives this program, unless it already runs.
func (s Server) Up(ctx context.Context) (started bool, err error) {
	file, err := s.openPIDFile()
	if err != nil {
		return false, err
	}
	defer file.Close()
	if lock(file) != nil {
		if err := await(ctx, s.Answers, nil); err != nil {
			return false, fmt.Errorf("%s runs but does not answer (see %s): %w", s.Name, s.Log(), err)
		}
		return false, nil
	}
	if err := file.Truncate(0); err != nil {
		return false, err
	}
	_, err = s.Launch(ctx, func(command *exec.Cmd) error {
		command.ExtraFiles = []*os.File{file}
		if err := startApart(command); err != nil {
			return err
		}
		if _, err := file.WriteString(strconv.Itoa(command.Process.Pid)); err != nil {
			return errors.Join(err, command.Process.Kill())
		}
		return nil
	})
	return err == nil, err
}

// Down stops the server that Up started, if it still runs.
func (s Server) Down(ctx context.Context) (stopped bool, err error) {
	file, err := s.openPIDFile()
	if err != nil {
		return false, err
	}
	defer file.Close()
	if lock(file) == nil {
		return false, nil
	}
	var pid int
	if _, err := fmt.Fscan(file, &pid); err != nil {
		return false, fmt.Errorf("%s is just being started; try again: %w", s.Name, err)
	}
	// SIGCONT wakes a server that someone has frozen to see what Weir does.
	for _, signal := range []syscall.Signal{syscall.SIGCONT, syscall.SIGTERM} {
		if err := syscall.Kill(pid, signal); err != nil {
			return false, fmt.Errorf("stop %s, process %d: %w", s.Name, pid, err)
		}
	}
	if err := await(ctx, func() error { return lock(file) }, nil); err != nil {
		return false, fmt.Errorf("%s, process %d, has not stopped: %w", s.Name, pid, err)
	}
	return true, nil
}

// openPIDFile opens the file that the server inherits locked. The lock ends with
// the server, so a process ID that has since gone to another is never signalled.
func (s Server) openPIDFile() (*os.File, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(s.Dir, "pid"), os.O_RDWR|os.O_CREATE, 0o600)
}

func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

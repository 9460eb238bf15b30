package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/weirmq/weir/sdk"
)

// mostPasswordInput is the longest password in MQTT, as UTF-16 and with a line end.
const mostPasswordInput = 1<<17 + 8

// askPassword prompts twice on a terminal, and otherwise reads one line.
func askPassword(in io.Reader, prompts io.Writer) ([]byte, error) {
	terminal, ok := in.(*os.File)
	if !ok || !term.IsTerminal(int(terminal.Fd())) {
		return readPasswordLine(in)
	}
	first, err := readWithoutEcho(int(terminal.Fd()), prompts, "Password: ")
	if err != nil {
		return nil, err
	}
	if len(first) == 0 {
		return nil, errors.New("the password is empty")
	}
	second, err := readWithoutEcho(int(terminal.Fd()), prompts, "Again: ")
	if err == nil && !bytes.Equal(first, second) {
		err = errors.New("the passwords differ; nothing was changed")
	}
	return first, err
}

func readPasswordLine(in io.Reader) ([]byte, error) {
	input, err := io.ReadAll(io.LimitReader(in, mostPasswordInput))
	if err != nil {
		return nil, fmt.Errorf("reading the password: %w", err)
	}
	text, err := sdk.DecodeText(input)
	if err != nil {
		return nil, errors.New("the password on standard input is not UTF-8 or UTF-16 text")
	}
	switch text = strings.TrimRight(text, "\n"); {
	case text == "":
		return nil, errors.New("there is no password on standard input")
	case strings.Contains(text, "\n"):
		return nil, errors.New("standard input has more than one line; send only the password")
	}
	return []byte(text), nil
}

// readWithoutEcho turns the echo on again even after Ctrl-C.
func readWithoutEcho(terminal int, prompts io.Writer, prompt string) ([]byte, error) {
	before, err := term.GetState(terminal)
	if err != nil {
		return nil, fmt.Errorf("reading the password: %w", err)
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)
	fmt.Fprint(prompts, prompt)
	defer fmt.Fprintln(prompts)

	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("reading the password: %w", err)
		}
		return typed, nil
	case <-interrupted:
		return nil, errors.Join(errors.New("interrupted; nothing was changed"), term.Restore(terminal, before))
	}
}

package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirmq/weir/internal/control"
)

// Path names a file or folder. Once read, it is absolute.
type Path string

// Address is a host:port to listen on.
type Address string

// Network is a range of IP addresses in CIDR notation.
type Network string

// Index is a whole number that may be zero.
type Index int

// Secret is text that is taken exactly as it is written, and never shown.
type Secret string

// MarshalText hides the secret.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// Opaque is an extension's own configuration. Its values may be secrets.
type Opaque map[string]any

func parsePath(text, base string) (Path, error) {
	if text == "" {
		return "", errors.New("is empty; give a path, or remove the key")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return "", fmt.Errorf(`%q holds a control character; in double quotes \ starts an escape, so use single quotes`, text)
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(text), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~ (%w); give the full path", err)
		}
		text = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(text) {
		text = filepath.Join(base, text)
	}
	path, err := filepath.Abs(text)
	return Path(path), err
}

func parseAddress(text string) (Address, error) {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		return "", fmt.Errorf(`%s is only a port; write "127.0.0.1:%[1]s" for this machine, or ":%[1]s" for every interface`, text)
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.ContainsAny(host, "/ \t") {
		return "", fmt.Errorf(`%q is not host:port; write it like "127.0.0.1:1883", "[::1]:1883" or ":1883"`, text)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q has no valid port; end it with a number from 0 to 65535", text)
	}
	return Address(text), nil
}

func parseNetwork(text string) (Network, error) {
	prefix, err := control.ParseNetwork(text)
	if err != nil {
		return "", fmt.Errorf("%q is not an IP address or range; write it like 10.0.0.7 or 10.0.0.0/8", text)
	}
	return Network(prefix.String()), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not a switch; write true or false", text)
}

// wholeNumber also admits 1e6 and 100.0, as programs that generate JSON write
// them, but not 100.000, which is a hundred thousand in much of the world.
var wholeNumber = regexp.MustCompile(`^[-+]?\d+(_\d+)*(\.0|(\.\d+)?[eE]\+?\d+)?$`)

func parseWhole(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || !wholeNumber.MatchString(text) || number != math.Trunc(number) {
		return 0, fmt.Errorf("%q is not a whole number; write digits only, like 10000", text)
	}
	return number, nil
}

func parseCount(text string) (int, error) {
	number, err := parseWhole(text)
	if err != nil {
		return 0, err
	}
	return int(number), checkRange(text, number, math.MaxInt32)
}

func parseIndex(text string) (Index, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number from 0 up; write digits only, like 0 or 3", text)
	}
	return Index(number), nil
}

// checkRange refuses zero because other brokers read it as "unlimited" or
// "off", and core reads it as "the default".
func checkRange(text string, number, most float64) error {
	if number <= 0 {
		return fmt.Errorf("%s is not above zero, and no value means unlimited; give a positive one, or remove the key for the default", text)
	}
	if number > most {
		return fmt.Errorf("%s is too large; give a smaller value", text)
	}
	return nil
}

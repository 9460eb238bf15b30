// Package web is what the authenticators that ask a server have in common.
package web

import (
	"errors"
	"net/url"
)

// CheckURL reports whether the host could fetch address. The error does not quote
// it, as it may hold a secret.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("must be a URL that starts with https:// or http://")
	}
	return nil
}

// Site returns the scheme and host of a checked URL: the part that may be logged,
// as http.allow takes it.
func Site(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid URL"
	}
	return u.Scheme + "://" + u.Host
}

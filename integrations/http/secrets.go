package http

import (
	"net/url"
	"strings"
)

// secrets are the values that a reply must not carry into a log.
type secrets []string

// secrets includes the longer words of the URL and the headers, as many services
// take their key there and repeat it in an error.
func (c config) secrets() secrets {
	_, credentials, _ := strings.Cut(c.authorization(), " ")
	all := secrets{c.Password, credentials}
	if c.Signature != nil {
		all = append(all, c.Signature.Secret)
	}
	_, words := splitOrigin(c.URL)
	for _, value := range c.Headers {
		words += " " + value
	}
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return strings.ContainsRune(" /?&=;,{}\"", r) }) {
		if decoded, _ := url.PathUnescape(word); len(word) >= 6 {
			all = append(all, word, decoded)
		}
	}
	return all
}

// hide returns text without them, also where they overlap.
func (s secrets) hide(text string) string {
	var hidden []bool
	for _, secret := range s {
		for from := 0; secret != ""; from++ {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			if from += at; hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := range len(secret) {
				hidden[from+i] = true
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		switch {
		case hidden == nil || !hidden[i]:
			shown.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			shown.WriteString("***")
		}
	}
	return shown.String()
}

package x509

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

// conditions describe one certificate. It must match a pattern of each list that
// is given.
type conditions struct {
	CN          []pattern `json:"cn"`
	SAN         []pattern `json:"san"`
	Fingerprint []pattern `json:"fingerprint"`
}

// prepare brings fingerprints into the broker's form from those that tools print.
func (c *conditions) prepare() error {
	for _, p := range c.Fingerprint {
		for i := range p {
			p[i] = strings.NewReplacer(":", "", " ", "").Replace(strings.ToLower(p[i]))
		}
		for _, label := range []string{"sha256", "fingerprint", "="} {
			p[0] = strings.TrimPrefix(p[0], label)
		}
		if digits := strings.Join(p, ""); strings.Trim(digits, "0123456789abcdef") != "" || len(digits) > 64 || len(p) == 1 && len(digits) < 64 {
			return fmt.Errorf("fingerprint: %.100q is not 64 hex digits; get it with `openssl x509 -noout -fingerprint -sha256 -in FILE`", digits)
		}
	}
	return nil
}

func (c *conditions) metBy(certificate *sdk.Certificate) bool {
	return anyMatches(c.CN, certificate.Cn) && anyMatches(c.Fingerprint, certificate.Fingerprint) &&
		(c.SAN == nil || len(c.matchingSANs(certificate)) > 0)
}

func (c *conditions) matchingSANs(certificate *sdk.Certificate) []string {
	return slices.DeleteFunc(slices.Clone(certificate.Sans), func(name string) bool { return !anyMatches(c.SAN, name) })
}

func anyMatches(patterns []pattern, text string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(text) })
}

// pattern is the literal parts between its stars. A star is any text, and \* a star.
type pattern []string

func (p *pattern) UnmarshalJSON(data []byte) error {
	var text string
	if err := grant.Decode(data, &text); err != nil {
		return err
	}
	if text == "" {
		return errors.New(`is empty; "*" matches any`)
	}
	for part := range strings.SplitSeq(text, "*") {
		if last := len(*p) - 1; last >= 0 && strings.HasSuffix((*p)[last], `\`) {
			(*p)[last] = strings.TrimSuffix((*p)[last], `\`) + "*" + part
		} else {
			*p = append(*p, part)
		}
	}
	return nil
}

func (p pattern) matches(text string) bool {
	if len(p) < 2 {
		return len(p) == 1 && text == p[0]
	}
	rest, starts := strings.CutPrefix(text, p[0])
	rest, ends := strings.CutSuffix(rest, p[len(p)-1])
	found := starts && ends
	for i := 1; found && i < len(p)-1; i++ {
		_, rest, found = strings.Cut(rest, p[i])
	}
	return found
}

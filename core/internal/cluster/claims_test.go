package cluster

import (
	"testing"
	"time"
)

func TestTheRuleForAClaim(t *testing.T) { // One owner
	made := time.Unix(100, 0)
	older, newer := rival{node: 9, madeAt: made.UnixNano() - 1}, rival{node: 1, madeAt: made.UnixNano() + 1}
	visitor := rival{node: 1, polite: true, visitor: true, madeAt: newer.madeAt}
	quiet, owner := rival{node: 1, polite: true, madeAt: newer.madeAt}, rival{identity: 3, reserves: true}
	waiting, polite := claim{madeAt: made}, claim{madeAt: made, Claim: Claim{Polite: true}}
	holder := claim{madeAt: made, held: true, Claim: Claim{Evicted: func(string) {}}}
	for name, c := range map[string]struct {
		claim  claim
		rivals []rival
		waited time.Duration
		want   decision
	}{
		"alone":                          {waiting, nil, 0, grant},
		"behind a holder, however long":  {waiting, []rival{older}, time.Hour, wait},
		"behind a visitor":               {waiting, []rival{visitor}, time.Hour, wait},
		"a holder's clock may be ahead":  {waiting, []rival{newer}, standoff - 1, wait},
		"the newest wins a standoff":     {waiting, []rival{older, newer}, standoff, refuse},
		"a tie goes to the higher node":  {waiting, []rival{{node: 6, madeAt: made.UnixNano()}}, standoff, refuse},
		"and so not to the lower":        {waiting, []rival{{node: 4, madeAt: made.UnixNano()}}, standoff, wait},
		"also if it never had to insist": {waiting, []rival{quiet}, standoff, refuse},
		"another identity gives way":     {claim{madeAt: made, Claim: Claim{Identity: 5}}, []rival{owner}, 0, refuse},
		"and the same does not":          {claim{madeAt: made, Claim: Claim{Identity: 3}}, []rival{owner}, 0, wait},
		"a visitor gives way":            {polite, []rival{older}, 0, refuse},
		"a holder ignores a visitor":     {holder, []rival{visitor}, 0, keep},
		"a holder ignores clocks":        {holder, []rival{older}, 0, evict},
		"a lead leaves in its own time":  {claim{held: true}, []rival{newer}, 0, keep},
	} {
		if got := c.claim.decide(c.rivals, 5, made.Add(c.waited)); got != c.want {
			t.Errorf("%s: decision %d, want %d", name, got, c.want)
		}
	}
}

func TestClaimKeysKeepAnyName(t *testing.T) {
	for _, name := range []string{"a", "a/b\xc3\xa9", LeadName(11)} {
		if got, node, err := parseClaimKey(claimKey(name, 256)); got != name || node != 256 || err != nil {
			t.Errorf("%q came back as %q of node %d: %v", name, got, node, err)
		}
	}
	if _, _, err := parseClaimKey("short"); err == nil {
		t.Error("a key without a node passes")
	}
}

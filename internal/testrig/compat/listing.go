package compat

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const needs = " needs "

// Listing describes an interface in lines of two kinds. An offer is something that
// a user may rely on, and must stay. A demand is something that a user must do to
// take up an offer, and only a new offer may bring a new one.
type Listing []string

// Offer adds an offer, and returns it.
func (l *Listing) Offer(format string, args ...any) string {
	*l = append(*l, fmt.Sprintf(format, args...))
	return (*l)[len(*l)-1]
}

// Demand adds a demand. One that ends like "<= 10" or ">= 1" may later be relaxed.
func (l *Listing) Demand(offer, format string, args ...any) {
	*l = append(*l, offer+needs+fmt.Sprintf(format, args...))
}

// Breaks returns what a user of an earlier Listing would miss in this one.
func (l Listing) Breaks(earlier Listing) (found []string) {
	for _, line := range earlier {
		if !strings.Contains(line, needs) && !slices.Contains(l, line) {
			found = append(found, "is gone or has changed: "+line)
		}
	}
	for _, line := range l {
		offer, _, isDemand := strings.Cut(line, needs)
		if isDemand && slices.Contains(earlier, offer) && !slices.ContainsFunc(earlier, func(old string) bool { return implies(old, line) }) {
			found = append(found, "asks more than before: "+line)
		}
	}
	return found
}

// implies reports whether all who met one demand meet another.
func implies(met, other string) bool {
	for relation, sign := range map[string]float64{" <= ": 1, " >= ": -1} {
		what, bound, isBound := strings.Cut(met, relation)
		if otherBound, alike := strings.CutPrefix(other, what+relation); isBound && alike {
			a, _ := strconv.ParseFloat(bound, 64)
			b, err := strconv.ParseFloat(otherBound, 64)
			return err == nil && sign*a <= sign*b
		}
	}
	return met == other
}

// Check fails if the Listing breaks what is recorded under a name. Otherwise it
// takes that one's place when Recording.
func (l Listing) Check(t testing.TB, name string) {
	t.Helper()
	l.checkFile(t, testdata(t, "promised", name+".txt"), Recording())
}

func (l Listing) checkFile(t testing.TB, file string, recording bool) {
	t.Helper()
	recorded := readLines(t, file)
	switch breaks := l.Breaks(recorded); {
	case len(breaks) > 0:
		t.Errorf("this build breaks what %s promises:\n%s", file, strings.Join(breaks, "\n"))
	case recording:
		writeLines(t, file, l)
	case len(recorded) == 0:
		t.Errorf("%s promises nothing: run `make promises`", file)
	}
}

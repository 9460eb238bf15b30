package fleet

import (
	"fmt"
	"strings"
)

// Rule is something that Check holds a History to.
type Rule string

// Weir's guarantees.
const (
	// Stored is broken by an acknowledged message that reached nobody, and
	// Delivered by one that reached only some.
	Stored    Rule = "Stored"
	Delivered Rule = "Delivered"
	Ordered   Rule = "Ordered"
	Once      Rule = "Once"
	Visible   Rule = "Visible"
	OneOwner  Rule = "One owner"
	Wills     Rule = "Wills"
)

// What MQTT itself demands.
const (
	// Intact is that a message arrives as it was sent, and at the QoS granted.
	Intact         Rule = "Intact"
	SessionPresent Rule = "SessionPresent"
	// Unsubscribed is that nothing comes without a subscription.
	Unsubscribed Rule = "Unsubscribed"
	Protocol     Rule = "Protocol"
)

// Violation is one breach of a Rule.
type Violation struct {
	Rule   Rule
	Detail string
	// Overdue says that a delivery yet to come would mend it.
	Overdue bool
}

// Report is the result of Check.
type Report struct {
	Violations []Violation
	Coverage   Coverage
	crashes    []Crash
}

// String shows the first few violations of each Rule.
func (r *Report) String() string {
	const shown = 8
	var text strings.Builder
	counts := map[Rule]int{}
	for _, v := range r.Violations {
		if counts[v.Rule]++; counts[v.Rule] <= shown {
			fmt.Fprintf(&text, "%s: %s\n", v.Rule, v.Detail)
		}
	}
	return fmt.Sprintf("violations: %v\n%scrashes at %v", counts, &text, r.crashes)
}

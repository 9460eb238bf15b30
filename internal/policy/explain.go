package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
)

// Explanation is a decision, and how it came about.
type Explanation struct {
	// JSON is all of it, as the extension's explain command gives it.
	JSON string `json:"-"`

	Allowed      bool
	Reason       string
	Narrow       *struct{ Allow, Deny []string }
	CacheSeconds *float64 `json:"cache_seconds"`
	Printed      []string
	Input        json.RawMessage
	Rules        []struct {
		Rule, File string
		Line       int
		Held       bool
		Stopped    *struct {
			Line int
			Text string
		}
	}
}

// Explain decides one question.
func (s *Set) Explain(ctx context.Context, q Question) (x Explanation, err error) {
	x.JSON, err = s.ask(ctx, "explain", q, &x)
	return x, err
}

// Print writes it for people.
func (x Explanation) Print(out io.Writer) error {
	if x.Allowed {
		fmt.Fprintln(out, "allowed")
	} else {
		fmt.Fprintln(out, "denied:", x.Reason)
	}
	if x.Narrow != nil {
		fmt.Fprintf(out, "It receives only %q, less %q.\n", x.Narrow.Allow, x.Narrow.Deny)
	}
	if x.CacheSeconds != nil {
		fmt.Fprintf(out, "The answer is reused for %v s.\n", *x.CacheSeconds)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, rule := range x.Rules {
		outcome := "does not hold"
		if rule.Held {
			outcome = "holds"
		} else if rule.Stopped != nil {
			outcome = fmt.Sprintf("stops at line %d: %s", rule.Stopped.Line, rule.Stopped.Text)
		}
		fmt.Fprintf(table, "  %s:%d\t%s\t%s\n", rule.File, rule.Line, rule.Rule, outcome)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, line := range x.Printed {
		fmt.Fprintln(out, "printed:", line)
	}
	_, err := fmt.Fprintf(out, "input: %s\n", x.Input)
	return err
}

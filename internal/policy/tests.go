package policy

import (
	"context"
	"fmt"
	"io"
)

// Test runs the folder's tests whose names match a regular expression, and
// reports on them. It returns an error if one fails.
func (s *Set) Test(ctx context.Context, out io.Writer, run string, verbose bool) error {
	var results []struct {
		Name, File, Outcome, Problem string
		Line                         int
		Printed                      []string
	}
	if _, err := s.ask(ctx, "test", map[string]string{"run": run}, &results); err != nil {
		return err
	}
	if len(results) == 0 && run != "" {
		return fmt.Errorf("no test's name matches %q", run)
	} else if len(results) == 0 {
		fmt.Fprintln(out, "The folder compiles, but has no tests: rules named test_* in a file named *_test.rego.")
		return nil
	}
	counts := map[string]int{}
	for _, result := range results {
		counts[result.Outcome]++
		if result.Outcome == "pass" && !verbose {
			continue
		}
		fmt.Fprintf(out, "%s  %s:%d  %s\n", result.Outcome, result.File, result.Line, result.Name)
		for _, line := range append(result.Printed, result.Problem) {
			if line != "" {
				fmt.Fprintln(out, "      "+line)
			}
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", counts["pass"], counts["fail"], counts["skip"])
	if counts["fail"] > 0 {
		return fmt.Errorf("%d of %d tests failed", counts["fail"], len(results))
	}
	return nil
}

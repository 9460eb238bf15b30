package api

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parseSpan reads the duration in a request's field. It may start with whole days.
func parseSpan(location, text string, least, most time.Duration) (time.Duration, error) {
	const day = 24 * time.Hour
	span, err := time.ParseDuration(text)
	if count, rest, found := strings.Cut(text, "d"); found {
		days, notDays := strconv.ParseUint(count, 10, 16)
		if span, err = time.ParseDuration("0s" + rest); notDays != nil {
			err = notDays
		}
		span += time.Duration(days) * day
	}
	if err != nil || span < least || span > most {
		longest := most.String()
		if most%day == 0 {
			longest = fmt.Sprintf("%dd", most/day)
		}
		return 0, badField(location, fmt.Sprintf("write a duration with its unit, such as 90s, 10m or 1h30m, from %v to %s", least, longest))
	}
	return span, nil
}

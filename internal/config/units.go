package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Size is a number of bytes, written like 16MiB, 16MB or 16777216.
type Size int64

// Duration is a time span, written like 10s, 1h30m or 7d.
type Duration time.Duration

const day = 24 * time.Hour

var sizeWithUnit = regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?) ?([kmgt])(i?)b?$`)

func parseSize(text string) (Size, error) {
	var bytes float64
	var err error
	lower := strings.ToLower(text)
	if parts := sizeWithUnit.FindStringSubmatch(lower); parts != nil {
		step := 1000.0
		if parts[3] == "i" {
			step = 1024
		}
		bytes, err = strconv.ParseFloat(parts[1], 64)
		bytes = math.Round(bytes * math.Pow(step, float64(strings.Index("kmgt", parts[2])+1)))
	} else {
		bytes, err = parseWhole(strings.TrimSpace(strings.TrimSuffix(lower, "b")))
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a size; write it like 64KiB, 16MiB, 16MB, 1.5GiB or a number of bytes", text)
	}
	return Size(bytes), checkRange(text, bytes, 1<<62)
}

func (s Size) String() string {
	for power, unit := range []string{"TiB", "GiB", "MiB", "KiB"} {
		if step := Size(1) << (40 - 10*power); s >= step && s%step == 0 {
			return fmt.Sprintf("%d%s", s/step, unit)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// MarshalText writes the size as the configuration would.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var (
	bareNumber  = regexp.MustCompile(`^[-+]?[\d.]+$`)
	leadingDays = regexp.MustCompile(`^(([-+]?)\d+(?:\.\d+)?)d(\d.*)?$`)
	unitSpace   = regexp.MustCompile(` ?([a-zµ]+) ?`)
)

func parseDuration(text string) (Duration, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 && bareNumber.MatchString(text) {
		return 0, fmt.Errorf("%s has no unit; write %[1]ss for seconds, or use ms, m, h or d", text)
	}
	var days float64
	rest := unitSpace.ReplaceAllString(text, "$1")
	if parts := leadingDays.FindStringSubmatch(rest); parts != nil {
		days, _ = strconv.ParseFloat(parts[1], 64) // Out of range gives infinity, which is refused below.
		rest = parts[2] + "0s" + parts[3]
	} else if bareNumber.MatchString(rest) {
		rest += "s"
	}
	span, err := time.ParseDuration(rest)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; write it like 500ms, 10s, 5m, 1h30m or 7d", text)
	}
	whole := math.Round(days * float64(day))
	return Duration(whole) + Duration(span), checkRange(text, whole+float64(span), 1<<62)
}

func (d Duration) String() string {
	span := time.Duration(d)
	if span >= day && span%day == 0 {
		return fmt.Sprintf("%dd", span/day)
	}
	return span.String()
}

// MarshalText writes the duration as the configuration would.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

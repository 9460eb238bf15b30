package config

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	t.Chdir(t.TempDir())
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			text, _ = unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return text
		}
	}
	for file, text := range map[string]string{
		"block.yaml": "---\n# Größe\nclients:\n  applications:\n  - é/😀\nlimits:\n  inflight: 10 # ten\nlog:\n...\n",
		"tabs.json":  "{\n\t\"clients\":{\"applications\":[\"\\u00e9\\/\\ud83d\\ude00\"]},\n\t\"limits\"\n\t: {\"inflight\": 1e1}, \"log\": null\n}\n",
	} {
		for name, save := range map[string]func(string) string{
			"UTF-8":              func(text string) string { return text },
			"CRLF and BOM":       func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			"CR":                 func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
			"UTF-16LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE":           utf16(unicode.BigEndian, unicode.UseBOM),
			"UTF-16LE, unmarked": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		} {
			t.Run(file+" "+name, func(t *testing.T) {
				c := must(t)(loadAs(t, file, save(text), Sources{}))
				equal(t, c.Clients.Applications, []string{"é/😀"})
				equal(t, c.Limits.Inflight, 10)
			})
		}
	}
}

// parses requires parse to give these values, and to refuse the other texts.
func parses[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	parses(t, parseSize,
		map[string]Size{"16MiB": 16 << 20, "16 mib": 16 << 20, "16Mi": 16 << 20, "16MB": 16e6, "1.5GiB": 3 << 29, "1024": 1024, "1_024 B": 1024},
		"", "0", "0MiB", "-1", "-1KiB", "1.5", "1,5GiB", "1,000", "MiB", "16 megs", "0x10", "9999999999TiB", "NaN")
}

func TestDurations(t *testing.T) {
	const hour = Duration(time.Hour)
	parses(t, parseDuration,
		map[string]Duration{"10s": hour / 360, "1h30m": hour * 3 / 2, "1 h 30 m": hour * 3 / 2, "7d": 168 * hour, "1.5d": 36 * hour, "1d12h": 36 * hour},
		"", "10", "0", "0s", "0d", "-1", "-5s", "-1d", "1d12", "1 0s", "1M", "1,5h", "01:30", "7 days", "999999d", "Inf")
}

func TestCounts(t *testing.T) {
	parses(t, parseCount, map[string]int{"10": 10, "010": 10, "100_000": 100_000, "1e6": 1e6, "5.0": 5},
		"", "0", "-1", "1.5", "100.000", "1,000", "10k", "true", "1e99")
}

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestMonitoring(t *testing.T) {
	sink := httptest.NewServer(http.NotFoundHandler())
	defer sink.Close()
	b := weir.Start(t, weir.Options{Config: weir.Listeners + `
integrations:
  hook: {use: http, runtime: builtin, topics: [unused], config: {url: "` + sink.URL + `"}}
`})
	client := connect(t, b.Addr("mqtt"))
	client.Publish(message("a", strings.Repeat("x", 100_000), false))
	leave(client)

	t.Run("the examples name only metrics that exist", func(t *testing.T) {
		_, metrics := b.For(t).Get("/metrics")
		for _, file := range []string{"alerts.yml", "dashboard.json"} {
			text, err := os.ReadFile("../../examples/monitoring/" + file)
			check(t, err)
			names := regexp.MustCompile(`\bweir_\w+`).FindAllString(string(text), -1)
			if len(names) < 10 || strings.HasSuffix(file, ".json") && !json.Valid(text) {
				t.Errorf("%s is invalid, or names only %q", file, names)
			}
			for _, name := range names {
				if !strings.Contains(metrics, "\n"+name+" ") && !strings.Contains(metrics, "\n"+name+"{") {
					t.Errorf("%s names %s, which the broker does not have", file, name)
				}
			}
		}
	})

	b.Stop()
	b.Restart()
	if bytes := watchBytesInHistory(b, "span=7d"); bytes < 99_000 || bytes > 101_000 {
		t.Errorf("after a restart, the history has %v of 100,000 bytes", bytes)
	}
}

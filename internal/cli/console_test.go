package cli

import (
	"strings"
	"testing"
)

func TestALogGetsNoLinkThatWorksFromElsewhere(t *testing.T) {
	const server = "http://127.0.0.1:8083"
	if code, lines := consoleLines(server, true, true); code == "" || !strings.HasSuffix(lines, server+"/#/login/"+code) {
		t.Errorf("in private: %q, %s", code, lines)
	}
	if code, lines := consoleLines(server, true, false); code != "" || !strings.HasSuffix(lines, "ctl console link") {
		t.Errorf("in a log: %q, %s", code, lines)
	}
	if code, lines := consoleLines(server, false, true); code != "" || !strings.Contains(lines, "no web console") {
		t.Errorf("without a console: %q, %s", code, lines)
	}
}

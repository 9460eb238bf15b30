package http

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/manual"
)

func TestManualListsEveryKey(t *testing.T) {
	manual.ExpectKeys(t, New, "integrations.md", "## http", "## TLS")
}

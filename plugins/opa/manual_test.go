package opa

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/manual"
)

func TestManualListsEveryKey(t *testing.T) {
	manual.ExpectKeys(t, New, "policies.md", "## The folder")
}

package authtest

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/manual"
	"github.com/weirmq/weir/plugins/basic"
	"github.com/weirmq/weir/plugins/http"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/plugins/scram"
	"github.com/weirmq/weir/plugins/x509"
)

func TestManualListsEveryKey(t *testing.T) {
	const page, grants = "authentication.md", "## Grants"
	manual.ExpectKeys(t, basic.New, page, "## Passwords", grants)
	manual.ExpectKeys(t, scram.New, page, "## SCRAM", "## Passwords", grants)
	manual.ExpectKeys(t, x509.New, page, "## Certificates by rule", grants)
	manual.ExpectKeys(t, jwt.New, page, "## Tokens", grants)
	manual.ExpectKeys(t, http.New, page, "## A web service", grants)
}

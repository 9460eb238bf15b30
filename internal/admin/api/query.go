package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// checkQuery refuses a parameter that would be lost in silence, and so make a filter
// or a delete wider than was meant.
func (a *api) checkQuery(ctx huma.Context, next func(huma.Context)) {
	seen := map[string]bool{}
	for pair := range strings.SplitSeq(ctx.URL().RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		_, err := url.ParseQuery(pair)
		switch {
		case err != nil:
			err = errors.New("it is not percent-encoded; write %25 for % and %3B for ;")
		case seen[name] && name != "":
			err = errors.New("it is given twice")
		default:
			seen[name] = true
			continue
		}
		detail := &huma.ErrorDetail{Location: fmt.Sprintf("query.%.100s", name), Message: err.Error()}
		_ = huma.WriteErr(a.routes, ctx, http.StatusUnprocessableEntity, "validation failed", detail) // the caller may be gone
		return
	}
	next(ctx)
}

package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

const (
	// answerTime keeps a request from waiting out an outage of storage.
	answerTime  = 30 * time.Second
	largestBody = 1 << 20
)

// The fields that the OpenAPI document adds to each operation.
const (
	// ColumnsField lists the fields of a list's items that a table shows.
	ColumnsField = "x-columns"
	// ChangesField is true if the operation needs the admin role, and is audited.
	ChangesField = "x-changes"
)

// route declares one operation.
type route struct {
	// At is the method and the path after Prefix: "GET /tokens".
	At string
	// Command is the words after `weir ctl`. With dots between them, it is also the
	// operation's ID.
	Command, Summary string
	// Columns are the JSON fields that a table shows of a page's items.
	Columns string
	// Reads says that it changes nothing, although its method is not GET.
	Reads bool
	// Raw says that its input has a RawBody, which the handler checks.
	Raw bool
	// BodySize is in place of largestBody.
	BodySize int64
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.At, " ")
	words := strings.Fields(r.Command)
	op := huma.Operation{
		Method: method, Path: Prefix + path, OperationID: strings.Join(words, "."), Summary: r.Summary, Tags: words[:1],
		MaxBodyBytes: cmp.Or(r.BodySize, largestBody), BodyReadTimeout: answerTime, SkipValidateBody: r.Raw,
		Extensions: map[string]any{ChangesField: method != http.MethodGet && !r.Reads},
	}
	if r.Columns != "" {
		op.Extensions[ColumnsField] = strings.Fields(r.Columns)
	}
	return op
}

// answer adds a route that answers with JSON. I declares the parameters and the
// body, as huma reads them.
func answer[I, O any](a *api, r route, handle func(context.Context, *I) (O, error)) {
	huma.Register(a.routes, r.operation(), func(ctx context.Context, input *I) (*struct{ Body O }, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		body, err := handle(ctx, input)
		return &struct{ Body O }{body}, problemOf(err)
	})
}

// act adds a route that answers with no content.
func act[I any](a *api, r route, handle func(context.Context, *I) error) {
	huma.Register(a.routes, r.operation(), func(ctx context.Context, input *I) (*struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		return &struct{}{}, problemOf(handle(ctx, input))
	})
}

// problemOf gives an error of the broker its status.
func problemOf(err error) error {
	switch {
	case err == nil, errors.As(err, new(huma.StatusError)):
		return err
	case errors.Is(err, control.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.As(err, new(control.Conflict)):
		return huma.Error409Conflict(err.Error())
	case errors.As(err, new(control.Refusal)):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		return huma.Error503ServiceUnavailable("no answer in time, so a change may or may not have been made: " + err.Error())
	}
	return huma.Error503ServiceUnavailable(err.Error())
}

// badField refuses a request for one field, such as "body.name" or "query.cursor".
func badField(location, why string) error {
	return huma.Error422UnprocessableEntity("validation failed", &huma.ErrorDetail{Location: location, Message: why})
}

func badCursor() error { return badField("query.cursor", "it is not the next of a page of this list") }

// none is the input of a route that takes nothing.
type none struct{}

// Paging is embedded in the input of each list that can be long.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"200000" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most items in a page."`
}

// page is the answer of every list.
type page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page. Absent on the last."`
	Partial
}

// pageOf converts the broker's items to the API's.
func pageOf[B, T any](items []B, next string, convert func(B) T) page[T] {
	p := page[T]{Items: make([]T, len(items)), Next: next}
	for i, item := range items {
		p.Items[i] = convert(item)
	}
	return p
}

func same[T any](item T) T { return item }

// withoutValues keeps a refusal from repeating the request, which may hold a password.
func withoutValues(_ huma.Context, _ string, body any) (any, error) {
	if problem, ok := body.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}

package api

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/admin/roster"
	"github.com/weirmq/weir/internal/control"
)

const nothingImported = "nothing was imported"

// entryNumber is how an extension names one of an import's entries.
var entryNumber = regexp.MustCompile(`^credentials\[\d+\]|credentials\[\d+\]$`)

func (a *api) importCredentials(ctx context.Context, in *struct {
	Keeper
	RawBody []byte `contentType:"text/csv"`
},
) (counted, error) {
	entries, err := roster.Read(in.RawBody)
	if err != nil {
		return counted{}, refuseImport(err.Error(), nil)
	}
	callerOf(ctx).detail = fmt.Sprintf("%d credentials", len(entries))
	err = a.askKeeper(ctx, in.Keeper, "import", map[string]any{"credentials": entries}, &none{})
	if refusal, ok := errors.AsType[control.Refusal](err); ok {
		err = refuseImport(strings.TrimPrefix(string(refusal), nothingImported+": "), entries)
	}
	return counted{len(entries)}, err
}

// refuseImport takes a mistake on each line, and names entries by their lines in the file.
func refuseImport(mistakes string, entries []roster.Entry) error {
	var details []error
	for mistake := range strings.SplitSeq(mistakes, "\n") {
		details = append(details, &huma.ErrorDetail{Location: "body", Message: entryNumber.ReplaceAllStringFunc(mistake, func(name string) string {
			if i, err := strconv.Atoi(name[len("credentials[") : len(name)-1]); err == nil && i < len(entries) {
				return fmt.Sprint("line ", entries[i].Line)
			}
			return name
		})})
	}
	return huma.Error422UnprocessableEntity(nothingImported, details...)
}

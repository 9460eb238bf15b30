package ctl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/admin/api"
)

const jsonType = "application/json"

// call turns a command line into a request. The path's parameters and the body's
// required fields are arguments; all others are flags.
type call struct {
	op        *huma.Operation
	columns   []string
	arguments []*field
	flags     []*field
	// rawType is the content type of a body that is given whole, by --data or --file.
	rawType    string
	data, file string
	paged, all bool
}

func newCall(op *huma.Operation, schemas huma.Registry) *call {
	c := &call{op: op}
	c.columns, _ = op.Extensions[api.ColumnsField].([]string)
	resolve := func(s *huma.Schema) *huma.Schema {
		if s != nil && s.Ref != "" {
			return schemas.SchemaFromRef(s.Ref)
		}
		return s
	}
	add := func(f *field, required bool) {
		if required && f.schema.Type != huma.TypeArray {
			c.arguments = append(c.arguments, f)
		} else {
			c.flags = append(c.flags, f)
		}
	}
	for _, p := range op.Parameters {
		add(&field{name: p.Name, in: p.In, about: p.Description, schema: resolve(p.Schema)}, p.Required)
		c.paged = c.paged || p.Name == "cursor"
	}
	if op.RequestBody == nil {
		return c
	}
	for contentType, content := range op.RequestBody.Content {
		body := resolve(content.Schema)
		if body == nil || len(body.Properties) == 0 {
			c.rawType = contentType
			continue
		}
		optional := slices.DeleteFunc(slices.Sorted(maps.Keys(body.Properties)), func(name string) bool { return slices.Contains(body.Required, name) })
		for _, name := range slices.Concat(body.Required, optional) {
			property := body.Properties[name]
			add(&field{name: name, in: "body", about: property.Description, schema: resolve(property)}, slices.Contains(body.Required, name))
		}
	}
	return c
}

func (c *call) command(name string) *cobra.Command {
	command := &cobra.Command{Use: name, Short: c.op.Summary, ValidArgsFunction: cobra.NoFileCompletions}
	command.Long = fmt.Sprintf("%s.\n\nIt calls %s %s.", c.op.Summary, c.op.Method, c.op.Path)
	for _, f := range c.arguments {
		command.Use += " " + strings.ToUpper(f.name)
		if f.about != "" {
			command.Long += "\n" + strings.ToUpper(f.name) + ": " + f.about
		}
	}
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) != len(c.arguments) {
			return fmt.Errorf("got %d arguments; write: %s", len(args), command.UseLine())
		}
		return nil
	}
	for _, f := range c.flags {
		f.addTo(command)
	}
	if c.rawType != "" {
		command.Flags().StringVar(&c.data, "data", "", "the request's body, as "+c.rawType)
		command.Flags().StringVar(&c.file, "file", "", "a `file` that holds the body, or - for standard input")
		command.MarkFlagsMutuallyExclusive("data", "file")
	}
	if c.paged {
		command.Flags().BoolVar(&c.all, "all", false, "fetch every page")
	}
	return command
}

func (c *call) request(command *cobra.Command, args []string) (Request, error) {
	r := Request{Method: c.op.Method, Path: c.op.Path, Query: url.Values{}, ContentType: jsonType}
	for i, f := range c.arguments {
		if err := f.Set(args[i]); err != nil {
			return r, fmt.Errorf("%s: %w", strings.ToUpper(f.name), err)
		}
	}
	body := map[string]any{}
	for _, f := range slices.Concat(c.arguments, c.flags) {
		switch {
		case len(f.given) == 0:
		case f.in == "path" && f.String() == "":
			return r, fmt.Errorf("%s is empty", strings.ToUpper(f.name))
		case f.in == "path":
			// A name of dots alone would be taken for a step up the path.
			r.Path = strings.Replace(r.Path, "{"+f.name+"}", strings.ReplaceAll(url.PathEscape(f.String()), ".", "%2E"), 1)
		case f.in == "query":
			r.Query.Set(f.name, f.String())
		default:
			body[f.name] = f.value()
		}
	}
	var err error
	switch {
	case c.rawType != "":
		r.ContentType = c.rawType
		r.Body, err = c.rawBody(command.InOrStdin())
	case c.op.RequestBody != nil:
		r.Body, err = json.Marshal(body)
	}
	return r, err
}

func (c *call) rawBody(stdin io.Reader) (body []byte, err error) {
	switch c.file {
	case "":
		body = []byte(c.data)
	case "-":
		body, err = io.ReadAll(stdin)
	default:
		body, err = os.ReadFile(c.file)
	}
	if c.rawType == jsonType {
		body = bytes.TrimPrefix(body, []byte("\ufeff"))
	}
	return body, err
}

func (c *call) run(command *cobra.Command, args []string, client *Client, out printer) error {
	request, err := c.request(command, args)
	if err != nil {
		return err
	}
	if leading, streams := c.op.Extensions[api.LineField].([]string); streams {
		return client.Do(command.Context(), request, out.lines(leading))
	}
	if c.columns == nil {
		return client.Do(command.Context(), request, out.document)
	}
	whole := list{Items: []json.RawMessage{}}
	// A search may answer with a cursor before it has found anything.
	for more := true; more; more = whole.Next != "" && (c.all || len(whole.Items) == 0) {
		err := client.Do(command.Context(), request, whole.add)
		if err != nil {
			return err
		}
		request.Query.Set("cursor", whole.Next)
	}
	return out.list(whole)
}

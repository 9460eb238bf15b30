package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/testrig/compat"
)

// document is the part of an OpenAPI document that a caller can depend on.
type document struct {
	Paths      map[string]map[string]*describedOperation
	Components struct{ Schemas map[string]*describedSchema }

	listing compat.Listing
}

type describedOperation struct {
	OperationID string
	Parameters  []describedParameter
	RequestBody *describedBody
	Responses   map[string]describedBody
}

type describedParameter struct {
	Name, In string
	Required bool
	Schema   *describedSchema
}

type describedBody struct {
	Required bool
	Content  map[string]struct{ Schema *describedSchema }
}

type describedSchema struct {
	Ref                  string `json:"$ref"`
	Type, Default        any
	Format, Pattern      string
	Enum                 []any
	Required             []string
	Properties           map[string]*describedSchema
	Items                *describedSchema
	AdditionalProperties json.RawMessage

	Minimum, MinLength, MinItems, Maximum, MaxLength, MaxItems *float64
}

func readDocument(t *testing.T, api *huma.OpenAPI) *document {
	var d document
	text, err := json.Marshal(api)
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &d
}

// list puts each schema in the place where it is used, so that its name may change.
func (d *document) list() compat.Listing {
	d.listing = nil
	for path, methods := range d.Paths {
		for method, op := range methods {
			d.addOperation(strings.ToUpper(method)+" "+strings.TrimPrefix(path, Prefix), op)
		}
	}
	d.listing.Offer("routes are under %s", Prefix)
	return d.listing
}

func (d *document) addOperation(route string, op *describedOperation) {
	offer := d.listing.Offer("%s is %s", route, op.OperationID)
	for _, p := range op.Parameters {
		if d.addSchema(route+" "+p.In+"."+p.Name, p.Schema, true, nil); p.Required {
			d.listing.Demand(offer, "%s.%s", p.In, p.Name)
		}
	}
	if body := op.RequestBody; body != nil {
		if d.addBody(route+" body", *body, true); body.Required {
			d.listing.Demand(offer, "a body")
		}
	}
	for status, body := range op.Responses {
		if status == "default" {
			d.addBody("error", body, false)
		} else {
			d.addBody(d.listing.Offer("%s %s", route, status), body, false)
		}
	}
}

func (d *document) addBody(place string, body describedBody, input bool) {
	for media, content := range body.Content {
		if media == "application/json" {
			d.addSchema(place, content.Schema, input, nil)
		} else {
			d.addSchema(d.listing.Offer("%s as %s", place, media), content.Schema, input, nil)
		}
	}
}

// addSchema is within the schemas that have those references, and enters none twice.
func (d *document) addSchema(place string, s *describedSchema, input bool, within []string) {
	if s == nil || slices.Contains(within, s.Ref) {
		return
	}
	if s.Ref != "" {
		within, s = append(slices.Clip(within), s.Ref), d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
	}
	offer := d.listing.Offer("%s", strings.TrimSpace(place+": "+typeText(s.Type)+" "+s.Format))
	for _, value := range s.Enum {
		d.listing.Offer("%s may be %v", place, value)
	}
	for name, property := range s.Properties {
		d.addSchema(place+"."+name, property, input, within)
	}
	d.addSchema(place+"[]", s.Items, input, within)
	if values := new(describedSchema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		d.addSchema(place+".*", values, input, within)
	}
	if input {
		d.addConditions(offer, s)
		return
	}
	for _, name := range s.Required {
		d.listing.Offer("%s.%s is always there", place, name)
	}
}

func typeText(of any) string {
	if of == nil {
		return "anything"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(of), "[]"), " ", " or ")
}

func (d *document) addConditions(offer string, s *describedSchema) {
	if s.Default != nil {
		d.listing.Offer("%s, by default %v", offer, s.Default)
	}
	for _, name := range s.Required {
		d.listing.Demand(offer, "%s", name)
	}
	if s.Enum != nil {
		d.listing.Demand(offer, "a listed value")
	}
	if s.Pattern != "" {
		d.listing.Demand(offer, "the pattern %s", s.Pattern)
	}
	for what, bound := range map[string]*float64{
		"value >=": s.Minimum, "length >=": s.MinLength, "items >=": s.MinItems,
		"value <=": s.Maximum, "length <=": s.MaxLength, "items <=": s.MaxItems,
	} {
		if bound != nil {
			d.listing.Demand(offer, "%s %s", what, strconv.FormatFloat(*bound, 'f', -1, 64))
		}
	}
}

func TestPromisedRoutes(t *testing.T) { readDocument(t, Describe("test")).list().Check(t, "openapi") }

func TestEveryKindOfBreakInARouteIsFound(t *testing.T) {
	type parts struct {
		*document
		list            *describedOperation
		request, answer *describedSchema
	}
	text := &describedSchema{Type: "string"}
	described := Describe("test")
	for want, edit := range map[string]func(parts){
		"": func(p parts) {
			p.Paths["/new"] = map[string]*describedOperation{"get": {Parameters: []describedParameter{{"id", "query", true, text}}}}
			p.request.Properties["new"], p.answer.Properties["new"], p.request.Required = text, text, nil
			p.request.Properties["role"].Enum = append(p.request.Properties["role"].Enum, "auditor")
			p.answer.Required = append(p.answer.Required, "new")
		},
		"GET /tokens is":          func(p parts) { delete(p.Paths[Prefix+"/tokens"], "get") },
		"GET /tokens query.limit": func(p parts) { p.list.Parameters = nil },
		"needs query.id": func(p parts) {
			p.list.Parameters = append(p.list.Parameters, describedParameter{"id", "query", true, text})
		},
		"GET /tokens 200":                       func(p parts) { p.list.Responses = map[string]describedBody{"202": p.list.Responses["200"]} },
		"body.role: string":                     func(p parts) { delete(p.request.Properties, "role") },
		"body: object needs role":               func(p parts) { p.request.Required = slices.Collect(maps.Keys(p.request.Properties)) },
		"body.role may be read-only":            func(p parts) { p.request.Properties["role"].Enum = []any{"admin"} },
		"body.role: string, by default":         func(p parts) { p.request.Properties["role"].Default = "admin" },
		"body.name: string needs length <= 8":   func(p parts) { p.request.Properties["name"].MaxLength = new(8.0) },
		"body.name: string needs the pattern a": func(p parts) { p.request.Properties["name"].Pattern = "a" },
		".token: string":                        func(p parts) { p.answer.Properties["token"].Type = "integer" },
		".token is always there":                func(p parts) { p.answer.Required = nil },
	} {
		d := readDocument(t, described)
		d.Paths = map[string]map[string]*describedOperation{Prefix + "/tokens": d.Paths[Prefix+"/tokens"]}
		released := d.list()
		edit(parts{d, d.Paths[Prefix+"/tokens"]["get"], d.Components.Schemas["TokenRequest"], d.Components.Schemas["CreatedToken"]})
		if got := strings.Join(d.list().Breaks(released), "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

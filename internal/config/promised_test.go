package config

import (
	"cmp"
	"reflect"
	"testing"

	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedKeys(t *testing.T) {
	kinds := map[reflect.Kind]string{reflect.Struct: "section", reflect.Map: "section", reflect.Slice: "list", reflect.Bool: "switch"}
	var listing compat.Listing
	for _, s := range root.all() {
		listing.Offer("%s: %s", s.name(), cmp.Or(kinds[s.Kind()], "value"))
		for _, word := range s.oneOf {
			listing.Offer("%s may be %s", s.name(), word)
		}
	}
	listing.Check(t, "configuration")
}

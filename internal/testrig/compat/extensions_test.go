package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"reflect"
	"strings"
	"testing"
)

// The bundled extensions' configurations, commands, requests, envelopes and stored
// values are all JSON, so their names are those in the source's field tags.
func TestPromisedJSONOfBundledExtensions(t *testing.T) {
	var listing Listing
	tree := os.DirFS(root(t))
	visit := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "plugins/host/") {
			return err
		}
		source, err := fs.ReadFile(tree, name)
		must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(file) {
			if field, ok := node.(*ast.Field); ok && field.Tag != nil {
				if key, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ","); key != "" && key != "-" {
					listing.Offer("%s: %s", path.Dir(name), key)
				}
			}
		}
		return nil
	}
	for _, dir := range []string{"plugins", "integrations"} {
		must(t, fs.WalkDir(tree, dir, visit))
	}
	listing.Check(t, "extensions")
}

package compat

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

type goAPI struct {
	Listing
	// names stand for our types that users cannot import, so that those may be renamed
	// and moved: an exported alias, or else the place where one is first met.
	names map[string]string
	place string
}

func listGoAPI(packages ...*types.Package) Listing {
	api := &goAPI{names: map[string]string{}}
	var exported []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}
	for _, object := range exported {
		if alias, ok := object.Type().(*types.Alias); ok && alias.Obj() == object {
			if named, ok := types.Unalias(alias).(*types.Named); ok && hidden(named.Obj()) {
				api.names[qualified(named.Obj())] = qualified(object)
			}
		}
	}
	for _, object := range exported {
		api.add(object)
	}
	return api.Listing
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path()+"."+object.Name(), module+"/")
}

func hidden(object types.Object) bool {
	return object.Pkg() != nil && (!object.Exported() || internal(object.Pkg().Path()))
}

func (api *goAPI) add(object types.Object) {
	name := qualified(object)
	switch api.place = name; object := object.(type) {
	case *types.Const:
		api.Offer("%s const %s = %s", name, api.text(object.Type()), object.Val().ExactString())
	case *types.Var:
		api.Offer("%s var %s", name, api.text(object.Type()))
	case *types.Func:
		api.Offer("%s %s", name, api.text(object.Type()))
	case *types.TypeName:
		if text := api.text(object.Type()); object.IsAlias() && text != name {
			api.Offer("%s = %s", name, text)
		} else {
			api.addType(name, types.Unalias(object.Type()).(*types.Named))
		}
	}
}

func (api *goAPI) addType(name string, t *types.Named) {
	member := func(of types.Object) string {
		api.place = name + "." + of.Name()
		return api.text(of.Type())
	}
	head := name + api.typeParams(t.TypeParams())
	switch inner := t.Underlying().(type) {
	case *types.Struct:
		api.Offer("%s struct", head)
		for field := range inner.Fields() {
			if field.Exported() {
				api.Offer("%s.%s field %s", name, field.Name(), member(field))
			}
			if field.Exported() && field.Embedded() {
				api.Offer("%s embeds %s", name, field.Name())
			}
		}
	case *types.Interface:
		offer, methods := api.Offer("%s interface", head), slices.Collect(inner.Methods())
		if slices.ContainsFunc(methods, func(m *types.Func) bool { return !m.Exported() }) {
			api.Demand(offer, "embedding") // and so it may gain methods
			break
		}
		for _, method := range methods {
			api.Demand(offer, "%s", method.Name())
		}
	default:
		api.Offer("%s %s", head, api.text(inner))
	}
	for receiver, methods := range []*types.MethodSet{types.NewMethodSet(t), types.NewMethodSet(types.NewPointer(t))} {
		for method := range methods.Methods() {
			if m := method.Obj(); m.Exported() && receiver == 0 {
				api.Offer("%s.%s %s", name, m.Name(), member(m))
			} else if m.Exported() && types.NewMethodSet(t).Lookup(nil, m.Name()) == nil {
				api.Offer("%s.%s on a pointer %s", name, m.Name(), member(m))
			}
		}
	}
}

// text is like a type's source, without the names of parameters.
func (api *goAPI) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return api.name(t)
	case *types.Pointer:
		return "*" + api.text(t.Elem())
	case *types.Slice:
		return "[]" + api.text(t.Elem())
	case *types.Map:
		return "map[" + api.text(t.Key()) + "]" + api.text(t.Elem())
	case *types.Signature:
		params := api.tuple(t.Params())
		if last := len(params) - 1; t.Variadic() {
			params[last] = "..." + strings.TrimPrefix(params[last], "[]")
		}
		results := strings.Join(api.tuple(t.Results()), ", ")
		if t.Results().Len() > 1 {
			results = "(" + results + ")"
		}
		return strings.TrimSpace(fmt.Sprintf("func%s(%s) %s", api.typeParams(t.TypeParams()), strings.Join(params, ", "), results))
	default:
		return strings.ReplaceAll(t.String(), module+"/", "")
	}
}

func (api *goAPI) name(t *types.Named) string {
	name := qualified(t.Obj())
	if hidden(t.Obj()) {
		if place := api.place; api.names[name] == "" {
			api.names[name] = "(a type in " + place + ")"
			api.addType(api.names[name], t)
			api.place = place
		}
		name = api.names[name]
	}
	var args []string
	for arg := range t.TypeArgs().Types() {
		args = append(args, api.text(arg))
	}
	return name + bracketed(args)
}

func (api *goAPI) tuple(all *types.Tuple) (texts []string) {
	for v := range all.Variables() {
		texts = append(texts, api.text(v.Type()))
	}
	return texts
}

func (api *goAPI) typeParams(all *types.TypeParamList) string {
	var texts []string
	for param := range all.TypeParams() {
		texts = append(texts, param.String()+" "+api.text(param.Constraint()))
	}
	return bracketed(texts)
}

func bracketed(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

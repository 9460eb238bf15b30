package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const header = "// Code generated from sdk.proto by `go generate ./sdk`. DO NOT EDIT.\n"

// scalar is a protobuf type that the codecs of the guests' SDKs know.
type scalar struct{ rust, script, scriptZero string }

var scalars = map[protoreflect.Kind]scalar{
	protoreflect.StringKind: {"String", "string", `""`},
	protoreflect.BytesKind:  {"Vec<u8>", "Uint8Array", "NO_BYTES"},
	protoreflect.BoolKind:   {"bool", "bool", "false"},
	protoreflect.Uint32Kind: {"u32", "u32", "0"},
	protoreflect.Uint64Kind: {"u64", "u64", "0"},
	protoreflect.Int64Kind:  {"i64", "i64", "0"},
	protoreflect.Sint32Kind: {"i32", "i32", "0"},
	protoreflect.DoubleKind: {"f64", "f64", "0"},
}

// checkPortable refuses a field that those codecs would get wrong.
func checkPortable(file *protogen.File) error {
	for _, message := range file.Messages {
		for _, field := range message.Fields {
			if !portable(field.Desc) {
				return fmt.Errorf("%s: the Rust and AssemblyScript SDKs have no codec for this kind of field", field.Desc.FullName())
			}
		}
	}
	return nil
}

func portable(field protoreflect.FieldDescriptor) bool {
	is := func(field protoreflect.FieldDescriptor, kinds ...protoreflect.Kind) bool {
		return slices.Contains(kinds, field.Kind())
	}
	_, known := scalars[field.Kind()]
	switch {
	case field.IsMap():
		return is(field.MapKey(), protoreflect.StringKind) && is(field.MapValue(), protoreflect.StringKind, protoreflect.BytesKind)
	case field.IsList():
		return is(field, protoreflect.StringKind, protoreflect.EnumKind, protoreflect.MessageKind)
	case field.HasOptionalKeyword():
		return is(field, protoreflect.Uint32Kind)
	}
	return field.ContainingOneof() == nil && (known || is(field, protoreflect.EnumKind, protoreflect.MessageKind))
}

// mayBeAbsent reports whether a field is an Option, or nullable. The broker
// always says who a client is, so a guest need not check for that.
func mayBeAbsent(field *protogen.Field) bool {
	return field.Desc.HasPresence() && field.Desc.Name() != "client"
}

func enums(file *protogen.File) []*protogen.Enum {
	all := slices.Clone(file.Enums)
	for _, message := range file.Messages {
		all = append(all, message.Enums...)
	}
	return all
}

func hostServices(file *protogen.File) []*protogen.Method {
	return file.Services[slices.IndexFunc(file.Services, func(s *protogen.Service) bool { return s.GoName == "Host" })].Methods
}

// typeName turns Receipt.Outcome into ReceiptOutcome.
func typeName(name protogen.GoIdent) string { return strings.ReplaceAll(name.GoName, "_", "") }

// valueName turns CLIENT_TYPE_UNSPECIFIED into Unspecified.
func valueName(value *protogen.EnumValue) string {
	var name strings.Builder
	for word := range strings.SplitSeq(string(value.Desc.Name()), "_") {
		name.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return strings.TrimPrefix(name.String(), string(value.Parent.Desc.Name()))
}

// code is a generated file.
type code struct{ strings.Builder }

func (c *code) line(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// comment repeats the contract's own comment, each line behind a prefix.
func (c *code) comment(prefix string, comments protogen.CommentSet) {
	for line := range strings.Lines(string(comments.Leading)) {
		c.WriteString(prefix + line)
	}
}

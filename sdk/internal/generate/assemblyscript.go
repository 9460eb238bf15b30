package main

import (
	"fmt"
	"strings"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
)

func scriptContract(file *protogen.File) string {
	var c code
	c.line(header + "\nimport { NO_BYTES, Reader, Writer } from \"./wire\";")
	for _, enum := range enums(file) {
		c.line("")
		c.jsDoc("", enum.Comments)
		c.line("export enum %s {", typeName(enum.GoIdent))
		for _, value := range enum.Values {
			c.jsDoc("  ", value.Comments)
			c.line("  %s = %d,", valueName(value), value.Desc.Number())
		}
		c.line("}")
	}
	for _, message := range file.Messages {
		c.scriptClass(message)
	}
	return c.String()
}

func (c *code) jsDoc(indent string, comments protogen.CommentSet) {
	if text := string(comments.Leading); strings.Count(text, "\n") == 1 {
		c.line("%s/** %s */", indent, strings.TrimSpace(text))
		return
	}
	c.line("%s/**", indent)
	c.comment(indent+" *", comments)
	c.line("%s */", indent)
}

func (c *code) scriptClass(message *protogen.Message) {
	var fields []scriptField
	c.line("")
	c.jsDoc("", message.Comments)
	c.line("export class %s {", typeName(message.GoIdent))
	for _, field := range message.Fields {
		described := describeScriptField(field)
		fields = append(fields, described)
		c.jsDoc("  ", field.Comments)
		c.line("  %s: %s = %s;", field.Desc.JSONName(), described.typ, described.zero)
	}
	if fields == nil {
		c.line("  decode(r: Reader): this {\n    while (r.next()) r.skip();\n    return this;\n  }\n\n  encode(_: Writer): void {}\n}")
		return
	}
	c.line("\n  decode(r: Reader): this {\n    while (r.next()) {\n      switch (r.field) {")
	for i, field := range fields {
		c.line("        case %d: %s; break;", message.Fields[i].Desc.Number(), field.decode)
	}
	c.line("        default: r.skip();\n      }\n    }\n    return this;\n  }\n\n  encode(w: Writer): void {")
	for _, field := range fields {
		c.line("    %s;", field.encode)
	}
	c.line("  }\n}")
}

// scriptField is a field's declaration, and the statements that read and write it.
type scriptField struct{ typ, zero, decode, encode string }

func describeScriptField(field *protogen.Field) scriptField {
	self := "this." + field.Desc.JSONName()
	kind := field.Desc.Kind().String()
	value := scalars[field.Desc.Kind()]
	typ, zero, read := value.script, value.scriptZero, "r."+kind+"()"
	switch {
	case field.Enum != nil:
		typ, kind, read = typeName(field.Enum.GoIdent), "enumeration", "r.enumeration()"
		zero = typ + "." + valueName(field.Enum.Values[0])
	case field.Message != nil:
		typ = typeName(field.Message.GoIdent)
		zero = "new " + typ + "()"
		read = zero + ".decode(r.nested())"
	}
	write := func(method string) string { return fmt.Sprintf("w.%s(%d, %s)", method, field.Desc.Number(), self) }

	switch {
	case field.Desc.IsMap():
		typ = fmt.Sprintf("Map<string, %s>", scalars[field.Desc.MapValue().Kind()].script)
		return scriptField{typ, "new " + typ + "()", "r.entry(" + self + ")", write("map")}
	case field.Desc.IsList() && field.Enum != nil:
		return scriptField{typ + "[]", "[]", "r.enumerations(" + self + ")", write("enumerations")}
	case field.Desc.IsList():
		return scriptField{typ + "[]", "[]", self + ".push(" + read + ")", write(kind + "s")}
	case field.Desc.HasOptionalKeyword():
		return scriptField{"i64 /* -1: absent */", "-1", self + " = " + read, write("optional")}
	case mayBeAbsent(field):
		return scriptField{typ + " | null", "null", self + " = " + read, write(kind + "<" + typ + ">")}
	case field.Message != nil:
		return scriptField{typ, zero, self + ".decode(r.nested())", write(kind + "<" + typ + ">")}
	}
	return scriptField{typ, zero, self + " = " + read, write(kind)}
}

func scriptServices(file *protogen.File) string {
	var c code
	c.line(header + "\nimport { ask, Result } from \"./call\";\nimport {\n  Call,")
	for _, method := range hostServices(file) {
		c.line("  %s, %s,", typeName(method.Input.GoIdent), typeName(method.Output.GoIdent))
	}
	c.line("} from \"./contract\";\n\n/** The broker's services. */\nexport class Host {")
	for i, method := range hostServices(file) {
		if i > 0 {
			c.line("")
		}
		response := typeName(method.Output.GoIdent)
		c.jsDoc("  ", method.Input.Comments)
		c.line("  static %s(request: %s): Result<%s> {", strings.ToLower(method.GoName), typeName(method.Input.GoIdent), response)
		c.line("    return ask(Call.%s, request, new %s());\n  }", method.GoName, response)
	}
	c.line("}")
	return c.String()
}

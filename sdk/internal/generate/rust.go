package main

import (
	"fmt"
	"strings"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
)

func rustContract(file *protogen.File) string {
	var c code
	c.line(header + "\nuse std::collections::BTreeMap;\n\nuse crate::fields::{enumeration, message};")
	for _, enum := range enums(file) {
		c.line("\nenumeration! {")
		c.comment("    ///", enum.Comments)
		c.line("    %s {", typeName(enum.GoIdent))
		for _, value := range enum.Values {
			c.comment("        ///", value.Comments)
			c.line("        %s = %d,", valueName(value), value.Desc.Number())
		}
		c.line("    }\n}")
	}
	for _, message := range file.Messages {
		c.line("\nmessage! {")
		c.comment("    ///", message.Comments)
		c.line("    %s {", typeName(message.GoIdent))
		var secrets []string
		for _, field := range message.Fields {
			name := string(field.Desc.Name())
			if name == "type" {
				name = "r#type"
			}
			if strings.Contains(string(field.Comments.Leading), "Never log it") {
				secrets = append(secrets, name)
			}
			c.comment("        ///", field.Comments)
			c.line("        %s: %s = %d,", name, rustField(field), field.Desc.Number())
		}
		c.line("    }")
		if secrets != nil {
			c.line("    secret %s", strings.Join(secrets, ", "))
		}
		c.line("}")
	}
	return c.String()
}

func rustField(field *protogen.Field) string {
	switch {
	case field.Desc.IsMap():
		return fmt.Sprintf("BTreeMap<String, %s>", rustValue(field.Message.Fields[1]))
	case field.Desc.IsList():
		return fmt.Sprintf("Vec<%s>", rustValue(field))
	case mayBeAbsent(field):
		return fmt.Sprintf("Option<%s>", rustValue(field))
	}
	return rustValue(field)
}

func rustValue(field *protogen.Field) string {
	switch {
	case field.Message != nil:
		return typeName(field.Message.GoIdent)
	case field.Enum != nil:
		return typeName(field.Enum.GoIdent)
	}
	return scalars[field.Desc.Kind()].rust
}

func rustServices(file *protogen.File) string {
	var c code
	c.line(header + "\nuse crate::contract::*;\nuse crate::{Result, host::ask};")
	for _, method := range hostServices(file) {
		c.line("")
		c.comment("///", method.Input.Comments)
		c.line("pub fn %s(request: &%s) -> Result<%s> {", strings.ToLower(method.GoName), typeName(method.Input.GoIdent), typeName(method.Output.GoIdent))
		c.line("    ask(Call::%s, request)\n}", method.GoName)
	}
	return c.String()
}

package ctl

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/cobra"
)

// field is a parameter, or a field of a request's body. It is a pflag.Value.
type field struct {
	name, in, about string
	schema          *huma.Schema
	// given has more than one value only for a list, whose flag is repeated.
	given []any
}

func (f *field) isList() bool { return f.schema.Type == huma.TypeArray }

func (f *field) addTo(command *cobra.Command) {
	name, usage := strings.ReplaceAll(f.name, "_", "-"), f.about
	var choices []string
	for _, choice := range f.schema.Enum {
		choices = append(choices, fmt.Sprint(choice))
	}
	if len(choices) > 0 {
		usage += " One of: " + strings.Join(choices, ", ") + "."
	}
	if f.isList() {
		usage += " Repeat the flag for more."
	}
	flag := command.Flags().VarPF(f, name, "", usage)
	if f.schema.Default != nil {
		flag.DefValue = fmt.Sprint(f.schema.Default)
	}
	if f.schema.Type == huma.TypeBoolean {
		flag.NoOptDefVal = "true"
	}
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// Type names the value in the help.
func (f *field) Type() string {
	switch kind := f.kind(); kind {
	case huma.TypeBoolean:
		return "bool"
	case huma.TypeString, huma.TypeInteger, huma.TypeNumber:
		return kind
	}
	return "json"
}

func (f *field) kind() string {
	if f.isList() {
		return f.schema.Items.Type
	}
	return f.schema.Type
}

// Set takes one value from the command line.
func (f *field) Set(text string) error {
	if !utf8.ValidString(text) { // JSON would carry other bytes in its place
		return errors.New("it is not UTF-8")
	}
	var value any = text
	switch f.Type() {
	case "bool":
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("write true or false")
		}
		value = on
	case huma.TypeInteger, huma.TypeNumber:
		if _, err := strconv.ParseFloat(text, 64); err != nil || !json.Valid([]byte(text)) {
			return errors.New("it is not a number")
		}
		value = json.Number(text)
	case "json":
		if !json.Valid([]byte(text)) {
			return errors.New("it is not JSON")
		}
		value = json.RawMessage(text)
	}
	if !f.isList() {
		f.given = nil
	}
	f.given = append(f.given, value)
	return nil
}

// String is the value as a URL has it.
func (f *field) String() string {
	texts := make([]string, len(f.given))
	for i, value := range f.given {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ",")
}

func (f *field) value() any {
	if f.isList() {
		return f.given
	}
	return f.given[0]
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	promisesFile = "internal/generate/promised.txt"
	promisesHead = "# What extensions rely on. `go generate ./sdk` adds lines; none may change or go.\n"
)

// contracts are the .proto files that only ever grow.
var contracts = []string{source, "native/native.proto"}

// declarations returns all that the contracts in dir declare, in their order.
func declarations(dir string) (all []protoreflect.Descriptor, err error) {
	files, err := compile(dir, contracts...)
	for _, file := range files {
		_ = walk.Descriptors(file, func(d protoreflect.Descriptor) error {
			// A map's entry is part of its field's type.
			if !isMapEntry(d) && !isMapEntry(d.Parent()) {
				all = append(all, d)
			}
			return nil
		})
	}
	return all, err
}

func isMapEntry(d protoreflect.Descriptor) bool {
	message, ok := d.(protoreflect.MessageDescriptor)
	return ok && message.IsMapEntry()
}

// promise says all of a declaration that code, either encoding or a caller can
// depend on.
func promise(d protoreflect.Descriptor) string {
	switch d := d.(type) {
	case protoreflect.FieldDescriptor:
		return fmt.Sprintf("%s = %d: %s, in JSON %s", d.FullName(), d.Number(), fieldType(d), d.JSONName())
	case protoreflect.EnumValueDescriptor:
		return fmt.Sprintf("%s.%s = %d", d.Parent().FullName(), d.Name(), d.Number())
	case protoreflect.MethodDescriptor:
		stream := map[bool]string{true: "stream "}
		return fmt.Sprintf("%s(%s%s) returns (%s%s)", d.FullName(),
			stream[d.IsStreamingClient()], d.Input().FullName(), stream[d.IsStreamingServer()], d.Output().FullName())
	}
	return string(d.FullName())
}

func fieldType(f protoreflect.FieldDescriptor) string {
	name := f.Kind().String()
	switch {
	case f.IsMap():
		return fmt.Sprintf("map<%s, %s>", fieldType(f.MapKey()), fieldType(f.MapValue()))
	case f.Message() != nil:
		name = string(f.Message().FullName())
	case f.Enum() != nil:
		name = string(f.Enum().FullName())
	}
	switch {
	case f.IsList():
		return "repeated " + name
	case f.HasOptionalKeyword():
		return "optional " + name
	case f.ContainingOneof() != nil:
		return name + " in oneof " + string(f.ContainingOneof().Name())
	}
	return name
}

// promises returns those that are recorded in dir, and those that its contracts make.
func promises(dir string) (recorded, current []string, err error) {
	text, err := os.ReadFile(filepath.Join(dir, promisesFile))
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			recorded = append(recorded, line)
		}
	}
	all, err := declarations(dir)
	for _, d := range all {
		current = append(current, promise(d))
	}
	return recorded, current, err
}

func recordPromises(dir string) error {
	recorded, current, err := promises(dir)
	if err != nil {
		return err
	}
	all := slices.Concat(recorded, current)
	slices.Sort(all)
	return os.WriteFile(filepath.Join(dir, promisesFile), []byte(promisesHead+strings.Join(slices.Compact(all), "\n")+"\n"), 0o644)
}

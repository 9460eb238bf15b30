package main

import (
	"math"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// sampled are messages that between them have every kind of field.
var sampled = []protoreflect.Name{
	"InitRequest", "InitResponse", "AuthenticateRequest", "AuthorizeResponse", "DeliverRequest", "LogRequest", "MetricRequest",
}

// samples returns each of them with every field set, as Google's library encodes
// it. The tests of the other SDKs must read and write the same bytes.
func samples(file *protogen.File) (string, error) {
	var c code
	c.WriteString(header)
	for _, name := range sampled {
		sample := fill(dynamicpb.NewMessage(file.Desc.Messages().ByName(name)), 0)
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(sample.Interface())
		if err != nil {
			return "", err
		}
		c.line("%s %x", name, data)
	}
	return c.String(), nil
}

func fill(message protoreflect.Message, depth int) protoreflect.Message {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.Message() == message.Descriptor() && depth > 2:
		case field.IsMap():
			for _, key := range []string{"a", "b"} {
				message.Mutable(field).Map().Set(protoreflect.ValueOf(key).MapKey(), sample(field.MapValue(), depth))
			}
		case field.IsList():
			list := message.Mutable(field).List()
			list.Append(sample(field, depth))
			if field.Kind() == protoreflect.StringKind {
				list.Append(protoreflect.ValueOf(""))
			}
		case field.HasOptionalKeyword():
			message.Set(field, field.Default()) // present, and yet zero
		default:
			message.Set(field, sample(field, depth))
		}
	}
	return message
}

func sample(field protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	switch {
	case field.Message() != nil:
		return protoreflect.ValueOf(fill(dynamicpb.NewMessage(field.Message()), depth+1))
	case field.Enum() != nil:
		values := field.Enum().Values()
		return protoreflect.ValueOf(values.Get(values.Len() - 1).Number())
	}
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.StringKind: "é\x00😀",
		protoreflect.BytesKind:  []byte{0, 0xff, byte(field.Number())},
		protoreflect.BoolKind:   true,
		protoreflect.Uint32Kind: uint32(math.MaxUint32),
		protoreflect.Uint64Kind: uint64(math.MaxUint64),
		protoreflect.Int64Kind:  int64(-2),
		protoreflect.Sint32Kind: int32(-4),
		protoreflect.DoubleKind: 1.5,
	}[field.Kind()])
}

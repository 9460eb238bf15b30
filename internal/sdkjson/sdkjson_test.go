package sdkjson

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirmq/weir/sdk"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func treeOf(data []byte) any {
	var tree any
	must(0, json.Unmarshal(data, &tree))
	return tree
}

func TestAgreesWithTheProtobufLibrary(t *testing.T) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{"../../sdk"}}}
	contract := must(compiler.Compile(t.Context(), "sdk.proto"))[0]
	for _, m := range []interface {
		Message
		MarshalVT() ([]byte, error)
	}{
		&sdk.CloseRequest{},
		&sdk.InitRequest{Config: "{\"a\":\"<\\\n\x00é>\"}", Files: map[string][]byte{"b": {0xfb, 0xff}, "a\"": {}}, DeliverEvents: []sdk.EventKind{1, 77}},
		&sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, Grant: &sdk.Grant{
			Publish: &sdk.TopicRules{}, Subscribe: &sdk.TopicRules{Allow: []string{"a", ""}}, ExpiresUnixMs: math.MinInt64,
			Limits: &sdk.RateLimits{MessagesPerSecond: math.MaxUint32, BytesPerSecond: math.MaxUint64},
		}},
		&sdk.InterceptRequest{Messages: []*sdk.Message{{}, {ExpirySeconds: new(uint32(0)), PayloadIsUtf8: true, Payload: []byte("x")}}},
		&sdk.LogRequest{Level: -4},
		&sdk.MetricRequest{Kind: sdk.MetricRequest_GAUGE, Value: 1.5e300, Labels: map[string]string{"a": ""}},
		&sdk.MetricRequest{Value: math.Inf(-1)},
	} {
		kind := reflect.TypeOf(m).Elem()
		reference := dynamicpb.NewMessage(contract.Messages().ByName(protoreflect.Name(kind.Name())))
		must(0, proto.Unmarshal(must(m.MarshalVT()), reference))
		want := must(protojson.Marshal(reference))
		if got := must(Marshal(m)); !reflect.DeepEqual(treeOf(got), treeOf(want)) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		for _, form := range [][]byte{want, must(protojson.MarshalOptions{UseProtoNames: true, UseEnumNumbers: true}.Marshal(reference))} {
			read := reflect.New(kind).Interface().(Message)
			if err := Unmarshal(form, read); err != nil || !reflect.DeepEqual(read, m) {
				t.Errorf("%s was read as %s, %v", form, must(Marshal(read)), err)
			}
		}
	}
}

func TestLooseFormsAreRead(t *testing.T) {
	var got sdk.AuthenticateResponse
	must(0, Unmarshal([]byte(`{"reason": null, "state": "-_8", "grant": {"expires_unix_ms": 1.5e+12, "limits": {"messagesPerSecond": "5"}}}`), &got))
	if want := `{"grant":{"limits":{"messagesPerSecond":5},"expiresUnixMs":"1500000000000"},"state":"+/8="}`; string(must(Marshal(&got))) != want {
		t.Errorf("got %s", must(Marshal(&got)))
	}
}

func TestMistakesAreNamedWithoutTheirValue(t *testing.T) {
	for input, want := range map[string]string{
		``:                                   "ends too soon",
		`secret`:                             "not JSON at byte 1",
		`{} {}`:                              "more after byte 2",
		`null`:                               "must be an object",
		`{"decision":"secret"}`:              "decision: must be one of ALLOW, DENY,",
		`{"state":"secret!"}`:                "state: must be a string in base64",
		`{"grant":{"publsh":{}}}`:            `grant: Grant has no field "publsh"; its fields are [identity,`,
		`{"authData":"","auth_data":""}`:     "are the same field",
		`{"grant":{"attributes":{"a":1}}}`:   `grant.attributes["a"]: must be a string`,
		`{"grant":{"expiresUnixMs":1.5}}`:    "grant.expiresUnixMs: must be a whole number",
		`{"grant":{"publish":{"deny":"a"}}}`: "grant.publish.deny: must be a list",

		`{"grant":{"publish":{"deny":[null]}}}`:         "grant.publish.deny[0]: must be a string",
		`{"grant":{"limits":{"messagesPerSecond":-1}}}`: "fits the type uint32",
	} {
		err := Unmarshal([]byte(input), &sdk.AuthenticateResponse{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", input, err, want)
		}
	}
}

// Command generate compiles sdk.proto in the current folder to the types of the
// Go, Rust and AssemblyScript SDKs. It does the work of protoc and
// protoc-gen-go-lite, so that only Go is needed. It also adds what is new in the
// .proto files to the list of what is promised.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/aperturerobotics/protobuf-go-lite/compiler/protogen"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/clone"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/marshal"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/size"
	_ "github.com/aperturerobotics/protobuf-go-lite/features/unmarshal"
	"github.com/aperturerobotics/protobuf-go-lite/generator"
	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const source = "sdk.proto"

// The text feature is left out: its String methods would print passwords.
var features = []string{"size", "marshal", "unmarshal", "clone"}

// versionLine would name the build of this command, not the generator's version.
var versionLine = regexp.MustCompile(`// protoc-gen-go-lite version:.*\n`)

func main() {
	files, err := generate(".")
	for path, text := range files {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o644))
	}
	if err == nil {
		err = recordPromises(".")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func compile(dir string, names ...string) (linker.Files, error) {
	compiler := protocompile.Compiler{
		Resolver:       &protocompile.SourceResolver{ImportPaths: []string{dir}},
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return nil, fmt.Errorf("compile in %s: %w", dir, err)
	}
	return files, nil
}

// generate returns the text of each generated file, by its path within dir.
func generate(dir string) (map[string]string, error) {
	files, err := compile(dir, source)
	if err != nil {
		return nil, err
	}
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{source},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(files[0])},
	})
	if err != nil {
		return nil, err
	}
	contract := plugin.Files[0]
	if err := checkPortable(contract); err != nil {
		return nil, err
	}
	generated := map[string]string{
		"rust/src/contract.rs":       rustContract(contract),
		"rust/src/services.rs":       rustServices(contract),
		"assemblyscript/contract.ts": scriptContract(contract),
		"assemblyscript/host.ts":     scriptServices(contract),
	}
	if generated["testdata/messages.txt"], err = samples(contract); err != nil {
		return nil, err
	}
	generated["sdk.pb.go"], err = goContract(plugin)
	return generated, err
}

func goContract(plugin *protogen.Plugin) (string, error) {
	var config generator.Config
	if err := config.SetCodegenMode(string(generator.CodegenModeHelper)); err != nil {
		return "", err
	}
	writer, err := generator.NewGenerator(plugin, features, &config)
	if err != nil {
		return "", err
	}
	writer.Generate()
	response := plugin.Response()
	if response.Error != nil {
		return "", errors.New(response.GetError())
	}
	return versionLine.ReplaceAllString(response.GetFile()[0].GetContent(), ""), nil
}

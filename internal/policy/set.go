package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/weirmq/weir/plugins/opa"
	"github.com/weirmq/weir/sdk"
)

// Set is a compiled policy folder.
type Set struct{ extension sdk.Commander }

// warningHost offers nothing but a log, which is all that commands need. It prints
// the messages of warnings.
type warningHost struct {
	sdk.Host
	slog.Handler
	out io.Writer
}

func (h warningHost) Logger() *slog.Logger { return slog.New(h) }

func (warningHost) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h warningHost) Handle(_ context.Context, record slog.Record) error {
	_, err := fmt.Fprintln(h.out, "weir: warning:", record.Message)
	return err
}

// Load compiles a folder as the broker would, and prints what that would warn of.
func Load(ctx context.Context, folder string, warnings io.Writer) (*Set, error) {
	if info, err := os.Stat(folder); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s; name the one with the policies, or make one with `weir policy init`", folder)
	} else if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder that it is in", folder)
	}
	files, err := read(os.DirFS(folder))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	request := &sdk.InitRequest{Files: Files{}}
	for name, content := range files {
		request.Files["policies/"+name] = content
	}
	extension := opa.New()
	if _, err := extension.Init(ctx, warningHost{Handler: slog.DiscardHandler, out: warnings}, request); err != nil {
		return nil, err
	}
	return &Set{extension.(sdk.Commander)}, nil
}

// ask returns a command's output, which it also decodes.
func (s *Set) ask(ctx context.Context, command string, input, output any) (string, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return "", err
	}
	response, err := s.extension.Command(ctx, &sdk.CommandRequest{Name: command, Input: string(text)})
	if err != nil {
		return "", err
	}
	if response.Problem != "" {
		return "", errors.New(response.Problem)
	}
	return response.Output, json.Unmarshal([]byte(response.Output), output)
}

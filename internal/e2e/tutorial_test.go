package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

var (
	tutorialPart = regexp.MustCompile("(?ms)^(#{2,3}) ([^\n]+)$|^```(\\w+)\n(.*?)^```$")
	tutorialPort = regexp.MustCompile(`mqtt://127\.0\.0\.1:(\d+)`)
)

func TestTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../docs/tutorial.md")
	check(t, err)
	for _, language := range examplesLanguages {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			reader := newTutorialReader(t)
			skipping := false
			for _, part := range tutorialPart.FindAllStringSubmatch(string(text), -1) {
				if level, title := part[1], part[2]; level != "" {
					skipping = level == "###" && !strings.EqualFold(title, language)
				} else if !skipping {
					reader.follow(part[3], part[4])
				}
			}
			if reader.broker == nil {
				t.Fatal("the tutorial never started a broker")
			}
		})
	}
}

// tutorialReader does as the tutorial's blocks say.
type tutorialReader struct {
	t      *testing.T
	dir    string
	env    []string
	output string // of the last block of commands
	broker *weir.Process
}

func newTutorialReader(t *testing.T) *tutorialReader {
	r := &tutorialReader{t: t, dir: t.TempDir(), env: examplesEnviron(t)}
	programs := t.TempDir()
	check(t, os.Symlink(weir.Binary(t), filepath.Join(programs, "weir")))
	for i, variable := range r.env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			r.env[i] = "PATH=" + programs + ":" + path
		}
	}
	// go test would vet every library. The linter vets the example that a project is made from.
	flags, err := exec.Command("go", "env", "GOFLAGS").Output()
	check(t, err)
	r.env = append(r.env, "npm_config_prefer_offline=true", "GOFLAGS=-vet=off "+strings.TrimSpace(string(flags)))
	return r
}

func (r *tutorialReader) follow(kind, block string) {
	switch kind {
	case "sh":
		r.output = ""
		for line := range strings.Lines(block) {
			r.run(strings.TrimSpace(line))
		}
	case "diff":
		r.edit(block)
	case "text":
		for line := range strings.Lines(block) {
			if !strings.Contains(r.output, line) {
				r.t.Fatalf("the commands did not print %q, but:\n%s", line, r.output)
			}
		}
	case "yaml":
		if config, err := os.ReadFile(filepath.Join(r.dir, "weir.yaml")); !strings.Contains(string(config), block) {
			r.t.Fatalf("weir.yaml is not as the tutorial shows it (%v):\n%s", err, config)
		}
	default:
		r.t.Fatalf("what is a reader to do with a %q block?", kind)
	}
}

func (r *tutorialReader) run(line string) {
	if folder, ok := strings.CutPrefix(line, "cd "); ok {
		r.dir = filepath.Join(r.dir, folder)
		return
	}
	command := exec.Command("sh", "-c", "exec "+line)
	command.Dir, command.Env = r.dir, r.env
	if strings.HasPrefix(line, "weir serve") {
		r.serve(command)
		return
	}
	output, err := command.CombinedOutput()
	if r.output += string(output); (err != nil) != strings.HasSuffix(line, "# refused") {
		r.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

// serve moves the broker to free ports, and makes its first mosquitto_pub's default.
func (r *tutorialReader) serve(command *exec.Cmd) {
	command.Env = slices.Concat(r.env, []string{
		"WEIR_LISTENERS__MQTT__ADDRESS=127.0.0.1:0", "WEIR_LISTENERS__WEBSOCKET__ADDRESS=127.0.0.1:0", "WEIR_ADMIN__ADDRESS=127.0.0.1:0",
	})
	r.broker = weir.Spawn(r.t, command)
	r.broker.Await(r.broker.Stdout, "\n\n")
	port := tutorialPort.FindStringSubmatch(r.broker.Stdout.String())[1]
	defaults := r.t.TempDir()
	check(r.t, os.WriteFile(filepath.Join(defaults, "mosquitto_pub"), []byte("-h 127.0.0.1\n-p "+port+"\n"), 0o600))
	r.env = append(r.env, "XDG_CONFIG_HOME="+defaults)
}

func (r *tutorialReader) edit(diff string) {
	header, hunk, _ := strings.Cut(diff, "\n")
	before, after := "\n", "\n"
	for line := range strings.Lines(hunk) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	file := filepath.Join(r.dir, strings.TrimPrefix(header, "--- "))
	text, err := os.ReadFile(file)
	check(r.t, err)
	if count := strings.Count(string(text), before); count != 1 {
		r.t.Fatalf("%s has this %d times:%s", file, count, before)
	}
	replaceFile(r.t, file, strings.Replace(string(text), before, after, 1))
	if r.broker != nil {
		r.broker.Await(r.broker.Stderr, "the configuration is reloaded")
	}
}

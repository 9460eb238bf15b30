package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/plugins/host"
	"github.com/weirmq/weir/sdk"
)

const (
	builtin   = "builtin"
	whereFrom = "a relative path in a file starts from that file's folder"
)

// In the configuration of a bundled extension, these keys name what it needs, so
// that nothing has to be written twice.
var (
	fileKey = regexp.MustCompile(`(^|_)files?$`)
	urlKey  = regexp.MustCompile(`(^|_)url$|^issuer$`)
)

func (c *Config) extensionOptions() map[string]core.Extension {
	all := map[string]core.Extension{}
	reported := func(string, string, ...any) {} // by checkExtensions
	for _, d := range c.declared() {
		e := core.Extension{
			Config: d.Config.json(), Files: c.files(d, reported), Timeout: time.Duration(d.Timeout), HTTP: d.web(),
			Topics: d.Topics, Publish: d.Publish, Paused: d.Paused,
		}
		for _, event := range d.Events {
			e.Events = append(e.Events, sdk.EventKind(sdk.EventKind_value[strings.ToUpper(event)]))
		}
		if e.New, e.Program = c.code(d, c.command(d, reported)); e.New != nil {
			e.Revision = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q %q", d, e.Files, e.Program)))
			all[d.name] = e
		}
	}
	return all
}

// code returns how to start the extension, or nil if its entry is wrong, and the
// file that it is started from.
func (c *Config) code(d declared, command []string) (construct func() sdk.Extension, program string) {
	process := host.Process{Command: command, Dir: c.base(d.key), SHA256: d.SHA256}
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		process.Env = append(process.Env, name+"="+string(d.Env[name]))
	}
	bundled := c.bundled.In(d.section)[d.Use]
	switch {
	case d.Wasm != "":
		return host.Wasm{
			File: string(d.Wasm), SHA256: d.SHA256, Memory: int64(d.Memory), CPUTime: time.Duration(d.CPUTime), Instances: d.Instances,
			CacheDir: WasmCache(),
		}.New, string(d.Wasm)
	case len(command) > 0:
		return process.New, command[0]
	case bundled == nil || d.Runtime == builtin:
		return bundled, ""
	}
	process.Command = []string{ownProgram(), "plugin", "serve-bundled", d.section, d.Use}
	return process.New, ""
}

// ownProgram returns a path that starts this program. Linux has one that still
// does after an upgrade has replaced or removed the file.
func ownProgram() string {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil {
		return running
	}
	self, _ := os.Executable()
	return cmp.Or(self, os.Args[0])
}

// WasmCache is the folder for compiled WASM modules, or "" if the user has none.
func WasmCache() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "weir", "wasm")
}

// base is the folder that a relative path at key starts from.
func (c *Config) base(key string) string {
	var folder string
	if c.origins.of(key).source == c.File {
		folder = folderOf(c.File)
	}
	folder, _ = filepath.Abs(folder) // if it fails, so does whatever uses the path
	return folder
}

// command returns the entry's command with the full path of its program.
func (c *Config) command(d declared, fail failer) []string {
	if len(d.Command) == 0 {
		return nil
	}
	program, bare := d.Command[0], filepath.Base(d.Command[0]) == d.Command[0]
	path, err := parsePath(program, c.base(d.key+".command"))
	if !bare {
		program = string(path)
	}
	if err == nil {
		program, err = exec.LookPath(program)
	}
	switch {
	case err == nil:
		return append([]string{program}, d.Command[1:]...)
	case bare:
		fail(".command", "%q is not on the PATH; for a program beside the configuration, write ./%s", d.Command[0], d.Command[0])
	default:
		fail(".command", "cannot be run: %w", err)
	}
	return nil
}

// files maps the names that the extension knows its files by to their paths.
func (c *Config) files(d declared, fail failer) map[string]string {
	files := map[string]string{}
	add := func(key, name string) {
		path, err := parsePath(name, c.base(d.key+key))
		if err == nil {
			_, err = os.Stat(string(path))
		}
		if err != nil {
			fail(key, "%w; %s", err, whereFrom)
			return
		}
		files[name] = string(path)
	}
	for _, name := range d.Files {
		add(".files", name)
	}
	if d.Use != "" {
		namedFiles(".config", false, map[string]any(d.Config), add)
	}
	if d.key == aclKey && c.ACL.Policies != "" {
		files["policies"] = string(c.ACL.Policies)
		if info, err := os.Stat(files["policies"]); err == nil && !info.IsDir() {
			fail(".policies", "%s is a file; name the folder that it is in", c.ACL.Policies)
		}
	}
	return files
}

func namedFiles(key string, namesFile bool, value any, add func(key, name string)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			namedFiles(key+"."+name, fileKey.MatchString(name), value[name], add)
		}
	case []any:
		for i, item := range value {
			namedFiles(fmt.Sprintf("%s[%d]", key, i), namesFile, item, add)
		}
	case string:
		if namesFile {
			add(key, value)
		}
	}
}

func (d declared) web() core.HTTPAccess {
	h := d.HTTP
	web := core.HTTPAccess{
		Allow: slices.Clone(h.Allow), CAFile: string(h.CAFile), CertFile: string(h.CertFile), KeyFile: string(h.KeyFile),
		Timeout: time.Duration(h.Timeout), ReplySize: int64(h.ReplySize),
	}
	for _, key := range slices.Sorted(maps.Keys(d.Config)) {
		text, _ := d.Config[key].(string)
		u, err := url.Parse(text)
		if d.Use != "" && urlKey.MatchString(key) && err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.Contains(u.Host, "*") {
			web.Allow = append(web.Allow, u.Scheme+"://"+u.Host)
		}
	}
	return web
}

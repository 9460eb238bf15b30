// Package console serves the web console. Its source is in web, which `make build`
// bundles into files/bundle. A program built without that serves a page that says so.
package console

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"
)

//go:embed files
var files embed.FS

// policy admits only the console's own files. Its MQTT client may connect to any broker.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; " +
	"connect-src 'self' ws: wss:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// contentTypes is not left to package mime, which believes the system's own tables.
var contentTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".txt":   "text/plain; charset=utf-8",
	".svg":   "image/svg+xml",
	".woff2": "font/woff2",
}

var takesGzip = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*(,|$|;\s*q=(1|0\.0*[1-9]))`)

// Built reports whether the program has the console.
func Built() bool { return site{files}.built() }

// Handler serves the console's page at / and its files under /assets/.
func Handler() http.Handler { return site{files} }

type site struct{ files fs.FS }

func (s site) built() bool {
	_, err := fs.Stat(s.files, "files/bundle/index.html.gz")
	return err == nil
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	contents, err := s.read(name, takesGzip.MatchString(r.Header.Get("Accept-Encoding")), header)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Vary", "Accept-Encoding")
	if strings.HasPrefix(name, "assets/") { // their names change with their contents
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	} else {
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(contents)))
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(contents))
}

// read returns a file as it is kept, compressed, if the client takes that.
func (s site) read(name string, compressed bool, header http.Header) ([]byte, error) {
	if !s.built() {
		return fs.ReadFile(s.files, "files/absent/"+name)
	}
	packed, err := fs.ReadFile(s.files, "files/bundle/"+name+".gz")
	if err != nil {
		return nil, err
	}
	if compressed {
		header.Set("Content-Encoding", "gzip")
		return packed, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

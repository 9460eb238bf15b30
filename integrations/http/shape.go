package http

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

// longestHead bounds a URL and its headers, which a server may answer by hanging
// up rather than with a status.
const longestHead = 32 << 10

var (
	methods    = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	// framing are the headers that say where a request goes and ends.
	framing = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Trailer", "Te"}
)

// shape makes the head of an item's request.
type shape struct {
	// origin is the scheme and the host, which no item can change.
	origin              string
	method, path, query *template.Item
	headers             map[string]*template.Item
	authorization       string
	body                envelope.Config
}

// head is a request without its body.
type head struct {
	method, url string
	headers     map[string]string
}

func (h head) equal(other head) bool {
	return h.method == other.method && h.url == other.url && maps.Equal(h.headers, other.headers)
}

func splitOrigin(address string) (origin, rest string) {
	scheme, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest+"/", "/?")
	return scheme + "://" + rest[:end], rest[end:]
}

func newShape(c config, init *sdk.InitRequest) (_ *shape, err error) {
	origin, rest := splitOrigin(strings.TrimSpace(c.URL))
	if err := checkURL(origin, rest); err != nil {
		return nil, fmt.Errorf("config.url: %w", err)
	}
	s := &shape{origin: origin, headers: map[string]*template.Item{}, authorization: c.authorization(), body: c.Config}
	parse := func(key, text string) *template.Item {
		parsed, mistake := template.Items.Parse("config."+key, text)
		err = cmp.Or(err, mistake)
		return parsed
	}
	queryAt := strings.Index(rest+"?", "?")
	s.method, s.path, s.query = parse("method", c.Method), parse("url", rest[:queryAt]), parse("url", rest[queryAt:])
	for _, written := range slices.Sorted(maps.Keys(c.Headers)) {
		name, value := http.CanonicalHeaderKey(written), strings.TrimSpace(c.Headers[written])
		switch {
		case !headerName.MatchString(name):
			return nil, errors.New("config.headers: a key is not the name of a header; write each as Name: value")
		case slices.Contains(framing, name), s.headers[name] != nil, name == "Authorization" && s.authorization != "":
			return nil, fmt.Errorf("config.headers.%s: is already set, by Weir or by another key; remove it", written)
		case !printable(value):
			return nil, fmt.Errorf("config.headers.%s: holds a line break or another control character", written)
		}
		s.headers[name] = parse("headers."+written, value)
	}
	switch {
	case err != nil:
		return nil, err
	case s.method.Fixed() && !slices.Contains(methods, strings.ToUpper(c.Method)):
		return nil, fmt.Errorf("config.method: must be one of %s", strings.Join(methods, ", "))
	}
	return s, template.CheckEvents("config.url", s.path, inPath, init)
}

// checkURL does not repeat the URL, which may hold a key.
func checkURL(origin, rest string) error {
	parsed, err := url.Parse(origin + rest)
	switch {
	case strings.ContainsAny(origin, "{}"):
		return errors.New("a placeholder may stand in the path or the query, but not in the host")
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "":
		return errors.New("must be a URL like https://example.com/in")
	case parsed.User != nil:
		return errors.New("holds a login; set username and password instead")
	case strings.ContainsFunc(origin+rest, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("#\"<>\\^`", r) }):
		return errors.New("holds a space, a # or another character that must be percent-encoded")
	}
	return nil
}

// fixed reports whether every item goes to the same URL.
func (s *shape) fixed() bool { return s.path.Fixed() && s.query.Fixed() }

// render returns an error if the item can never be sent.
func (s *shape) render(d *sdk.Delivery) (head, error) {
	path, err := s.path.Render(d, inPath)
	if err != nil {
		return head{}, fmt.Errorf("in the URL, %w", err)
	}
	// Servers and proxies resolve dots even if they or the slashes are encoded.
	decoded, _ := url.PathUnescape(path)
	for segment := range strings.FieldsFuncSeq(decoded, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		if !s.path.Fixed() && (segment == "." || segment == "..") {
			return head{}, errors.New("the URL's path would have a . or .. in it, and so lead elsewhere")
		}
	}
	query, _ := s.query.Render(d, inQuery)
	method, _ := s.method.Render(d, template.Verbatim)
	h := head{strings.ToUpper(method), s.origin + path + query, s.commonHeaders()}
	h.headers["Content-Type"] = s.contentType(d)
	size := len(h.url) + len(h.headers["Content-Type"])
	for name, value := range s.headers {
		h.headers[name], _ = value.Render(d, inHeader)
		size += len(h.headers[name])
	}
	switch {
	case !slices.Contains(methods, h.method):
		return head{}, fmt.Errorf("the method would be %.20q", h.method)
	case size > longestHead:
		return head{}, fmt.Errorf("the URL and headers would take more than %d bytes", longestHead)
	}
	return h, nil
}

func (s *shape) commonHeaders() map[string]string {
	headers := map[string]string{"User-Agent": "weir"}
	if s.authorization != "" {
		headers["Authorization"] = s.authorization
	}
	return headers
}

func (s *shape) contentType(d *sdk.Delivery) string {
	if s.body.Wraps(d) {
		return "application/json"
	}
	if kind, _, err := mime.ParseMediaType(d.Message.ContentType); err == nil && strings.Contains(kind, "/") && printable(d.Message.ContentType) {
		return d.Message.ContentType
	}
	return "application/octet-stream"
}

// probe is a HEAD of as much of the request as does not depend on an item.
func (s *shape) probe() head {
	h := head{http.MethodHead, s.origin + s.path.Prefix(), s.commonHeaders()}
	if s.path.Fixed() {
		h.url += s.query.Prefix()
	}
	for name, value := range s.headers {
		if value.Fixed() {
			h.headers[name] = value.Prefix()
		}
	}
	return h
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f })
}

func inQuery(value string, _ bool) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
}

func inPath(value string, last bool) (string, error) {
	if value == "" {
		return "", template.ErrEmpty
	}
	return inQuery(value, last)
}

// inHeader percent-encodes what could end the header or a part of it.
func inHeader(value string, _ bool) (string, error) {
	var text strings.Builder
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || strings.IndexByte(`%",;\`, c) >= 0 {
			fmt.Fprintf(&text, "%%%02X", c)
		} else {
			text.WriteByte(c)
		}
	}
	return text.String(), nil
}

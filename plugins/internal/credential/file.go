package credential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

// File is a password file: Mosquitto's, with an optional third field.
//
//	# a comment
//	USERNAME:HASH
//	USERNAME:HASH:{"client_id": "pump-7", "grant": {"type": "application"}}
//	:HASH:{"client_id": "pump-8"}
type File struct {
	lines []line
	// index has each credential's place in lines.
	index map[Name]int
}

// line keeps its text, so that an edit changes nothing but its own line.
type line struct {
	text       string
	credential *Credential
}

// extras is a line's third field.
type extras struct {
	ClientID string      `json:"client_id,omitempty"`
	Grant    grant.Terms `json:"grant,omitzero"`
}

// ParseFile reads a file's content. An error names the line, and does not quote it.
func ParseFile(content []byte) (*File, error) {
	all, err := sdk.DecodeText(content)
	if err != nil {
		return nil, err
	}
	f := &File{index: map[Name]int{}}
	for text := range strings.Lines(all) {
		c, err := parseLine(strings.TrimSpace(text))
		if c != nil {
			if first, twice := f.index[c.Name]; twice {
				err = fmt.Errorf("%v is also on line %d; remove one", c.Name, first+1)
			}
			f.index[c.Name] = len(f.lines)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", len(f.lines)+1, err)
		}
		f.lines = append(f.lines, line{strings.TrimSuffix(text, "\n"), c})
	}
	return f, nil
}

func parseLine(text string) (*Credential, error) {
	if text == "" || text[0] == '#' {
		return nil, nil
	}
	username, rest, found := strings.Cut(text, ":")
	if !found {
		return nil, errors.New("is not USERNAME:HASH; start a comment with #")
	}
	rest = strings.TrimSpace(rest)
	end := strings.IndexAny(rest+":", ": \t")
	c := &Credential{Name: Name{Username: strings.TrimSpace(username)}, Hash: rest[:end]}
	more, err := parseExtras(strings.TrimLeft(rest[end:], ": \t"))
	if err != nil {
		return nil, err
	}
	c.ClientID, c.Grant = more.ClientID, more.Grant
	return c, c.Check()
}

// parseExtras reads what follows the hash: JSON, a comment, both or neither.
func parseExtras(text string) (more extras, err error) {
	if strings.HasPrefix(text, "{") {
		var object json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&object) != nil {
			return more, errors.New("the field after the hash is not valid JSON")
		}
		text, err = strings.TrimSpace(text[len(object):]), grant.Decode(object, &more)
	}
	if text != "" && text[0] != '#' {
		return more, errors.New("is not USERNAME:HASH or USERNAME:HASH:{JSON}; if the password is not hashed, set it with `weir passwd`")
	}
	return more, err
}

// Get returns the credential of exactly this name, or nil.
func (f *File) Get(name Name) *Credential {
	if at, found := f.index[name]; found {
		return f.lines[at].credential
	}
	return nil
}

// Put adds a credential at the end, or replaces the one of its name in place.
func (f *File) Put(c Credential) error {
	if strings.ContainsAny(c.Username, ":\r\n\ufeff") || strings.HasPrefix(c.Username, "#") || c.Username != strings.TrimSpace(c.Username) {
		return errors.New("in a password file, a user name cannot have a colon or a line break, start with # or have a space at either end")
	}
	if err := c.Check(); err != nil {
		return err
	}
	text := c.Username + ":" + c.Hash
	if more := encode(extras{c.ClientID, c.Grant}); string(more) != "{}" {
		text += ":" + string(more)
	}
	at, found := f.index[c.Name]
	if !found {
		at, f.lines = len(f.lines), append(f.lines, line{})
	}
	f.index[c.Name], f.lines[at] = at, line{text + f.lines[at].comment(), &c}
	return nil
}

// comment returns what follows a credential on its line, with the space before it.
func (l line) comment() string {
	for at := range len(l.text) {
		if l.text[at] != '#' {
			continue
		}
		// A name or a topic filter can have the sign too.
		if c, err := parseLine(strings.TrimSpace(l.text[:at])); c != nil && err == nil && c.Name == l.credential.Name {
			return " " + l.text[at:]
		}
	}
	return ""
}

// Delete removes a credential's line, if there is one.
func (f *File) Delete(name Name) {
	at, found := f.index[name]
	if !found {
		return
	}
	f.lines = slices.Delete(f.lines, at, at+1)
	delete(f.index, name)
	for other, place := range f.index {
		if place > at {
			f.index[other]--
		}
	}
}

// All returns the credentials in the file's order.
func (f *File) All() (all []*Credential) {
	for _, l := range f.lines {
		if l.credential != nil {
			all = append(all, l.credential)
		}
	}
	return all
}

// Bytes returns the file as UTF-8 with LF line ends.
func (f *File) Bytes() (content []byte) {
	for _, l := range f.lines {
		content = append(append(content, l.text...), '\n')
	}
	return content
}

// sorted is a file's credentials as a source, in the order of their keys.
type sorted []*Credential

func newSorted(f *File) sorted {
	return slices.SortedFunc(slices.Values(f.All()), func(a, b *Credential) int { return a.compare(b.Name) })
}

func (s sorted) search(name Name) (int, bool) {
	return slices.BinarySearchFunc(s, name, func(c *Credential, name Name) int { return c.compare(name) })
}

func (s sorted) get(_ context.Context, name Name) (*Credential, error) {
	if at, found := s.search(name); found {
		return s[at], nil
	}
	return nil, nil
}

func (s sorted) list(_ context.Context, prefix string, after Name, limit int) (page []*Credential, more bool, err error) {
	from, found := s.search(after)
	if found {
		from++
	}
	start, _ := s.search(Name{Username: prefix})
	for _, c := range s[max(from, start):] {
		if !strings.HasPrefix(c.Username, prefix) {
			break
		}
		if len(page) == limit {
			return page, true, nil
		}
		page = append(page, c)
	}
	return page, false, nil
}

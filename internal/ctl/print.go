package ctl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
)

// widestCell keeps one long value from pushing a table off the screen.
const widestCell = 100

// list is the pages of a list, joined.
type list struct {
	Items   []json.RawMessage `json:"items"`
	Next    string            `json:"next,omitempty"`
	Missing []string          `json:"missing,omitempty"`
}

func (l *list) add(document json.RawMessage) error {
	var page list
	err := json.Unmarshal(document, &page)
	l.Items, l.Next = append(l.Items, page.Items...), page.Next
	l.Missing = slices.Compact(slices.Sorted(slices.Values(append(l.Missing, page.Missing...))))
	return err
}

// printer writes answers for people, or as JSON.
type printer struct {
	out, notes io.Writer
	asJSON     bool
	columns    []string
	// times are the names of the fields that hold one. Any other text may be a client's.
	times map[string]bool
}

func (p printer) list(l list) error {
	if len(l.Missing) > 0 {
		defer fmt.Fprintf(p.notes, "This lacks the part of nodes that did not answer: %s\n", escape(strings.Join(l.Missing, ", ")))
	}
	if p.asJSON {
		document, err := json.Marshal(l)
		return cmp.Or(err, p.document(document))
	}
	table := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(strings.Join(p.columns, "\t")))
	for _, item := range l.Items {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(item, &fields); err != nil {
			return err
		}
		cells := make([]string, len(p.columns))
		for i, column := range p.columns {
			if cells[i] = p.field(column, fields[column]); len([]rune(cells[i])) > widestCell && i > 0 {
				cells[i] = string([]rune(cells[i])[:widestCell]) + "..."
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if l.Next != "" {
		defer fmt.Fprintln(p.notes, "There are more; add --all, or a filter.")
	}
	return table.Flush()
}

func (p printer) document(document json.RawMessage) error {
	if p.asJSON {
		_, err := fmt.Fprintln(p.out, escapeJSON(document))
		return err
	}
	table := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	p.outline(table, "", document)
	return table.Flush()
}

// outline writes a line for each value, under its dotted path.
func (p printer) outline(to io.Writer, path string, value json.RawMessage) {
	members := json.NewDecoder(bytes.NewReader(value))
	opening, _ := members.Token()
	object := opening == json.Delim('{')
	if nested := object || opening == json.Delim('[') && bytes.HasPrefix(bytes.TrimSpace(value[1:]), []byte("{")); !nested {
		fmt.Fprintln(to, strings.TrimPrefix(escape(path)+"\t", "\t")+p.field(path[strings.LastIndexByte(path, '.')+1:], value))
		return
	}
	for i := 0; members.More(); i++ {
		name := fmt.Sprintf("%s[%d]", path, i)
		if object {
			key, _ := members.Token()
			name = strings.TrimPrefix(fmt.Sprint(path, ".", key), ".")
		}
		var member json.RawMessage
		if members.Decode(&member) != nil {
			return
		}
		p.outline(to, name, member)
	}
}

// field is cell, with a time cut to whole seconds.
func (p printer) field(name string, value json.RawMessage) string {
	text := cell(value)
	if moment, err := time.Parse(time.RFC3339, text); err == nil && p.times[name] {
		return moment.Format(time.RFC3339)
	}
	return text
}

func cell(value json.RawMessage) string {
	var (
		text  string
		items []json.RawMessage
	)
	switch {
	case len(value) == 0:
	case json.Unmarshal(value, &text) == nil:
	case json.Unmarshal(value, &items) == nil:
		cells := make([]string, len(items))
		for i, item := range items {
			cells[i] = cell(item)
		}
		text = strings.Join(cells, ",")
	default:
		text = string(value)
	}
	return cmp.Or(escape(text), "-")
}

// escape keeps a client's text from moving the cursor or faking a line.
func escape(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// escapeJSON does the same for compact JSON, in which such runes occur only in strings.
func escapeJSON(document json.RawMessage) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, document) // a decoder has read it
	var safe strings.Builder
	for _, r := range compact.String() {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}

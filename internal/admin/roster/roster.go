// Package roster reads credentials from a CSV file, as spreadsheets save it. What
// could be read in two ways it refuses, by its line. No error repeats a cell of a
// credential, which may be a password in the wrong column.
package roster

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weirmq/weir/sdk"
)

const (
	mostEntries  = 10_000
	mostMistakes = 20
)

// Entry is one row, as the import command of an extension takes it. An empty cell
// leaves that part of a credential as it is.
type Entry struct {
	Line     int             `json:"-"`
	Username string          `json:"username,omitempty"`
	ClientID string          `json:"client_id,omitempty"`
	Password string          `json:"password,omitempty"`
	Hash     string          `json:"password_hash,omitempty"`
	Grant    json.RawMessage `json:"grant,omitempty"`
}

// rounded is what a spreadsheet makes of a long serial number.
var rounded = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)

// Read returns the entries, or an error with a line for each mistake.
func Read(data []byte) ([]Entry, error) {
	text, err := sdk.DecodeText(data)
	if err != nil {
		return nil, fmt.Errorf(`%w, which spreadsheets call "CSV UTF-8"`, err)
	}
	h, body, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	var (
		entries  []Entry
		mistakes []error
	)
	rows := newReader(body, h.separator)
	rows.TrimLeadingSpace = h.padded
	for len(mistakes) < mostMistakes {
		cells, err := rows.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			why := `a quotation mark is out of place; put the whole cell between two, and double those within it`
			return nil, errors.Join(append(mistakes, fmt.Errorf("line %d: %s", h.line+broken.StartLine, why))...)
		} else if errors.Is(err, io.EOF) {
			break
		}
		if filled(cells) == 0 || slices.Equal(columnsOf(cells), h.columns) { // joined files repeat the header
			continue
		}
		line, _ := rows.FieldPos(0)
		entry, err := h.entry(cells)
		switch entry.Line = h.line + line; {
		case len(entries) == mostEntries:
			return nil, fmt.Errorf("line %d: a file may have 10,000 credentials; split it", entry.Line)
		case err != nil:
			mistakes = append(mistakes, fmt.Errorf("line %d: %w", entry.Line, err))
		}
		entries = append(entries, entry)
	}
	switch {
	case len(mistakes) > 0:
		return nil, errors.Join(mistakes...)
	case len(entries) == 0:
		return nil, fmt.Errorf("line %d: no credential follows the header", h.line)
	}
	return entries, nil
}

func (h header) entry(cells []string) (e Entry, err error) {
	for i, cell := range cells {
		value := strings.TrimSpace(cell)
		switch {
		case value == "":
			continue
		case i >= len(h.columns) || h.columns[i] == "":
			return e, fmt.Errorf("column %d has a value and no name; a cell with %q in it needs quotation marks", i+1, h.separator)
		case rounded.MatchString(value):
			return e, fmt.Errorf("column %d has a number that a spreadsheet has rounded; format the column as text and fill it in again", i+1)
		case h.columns[i] != grant && strings.Contains(value, "\n"):
			return e, fmt.Errorf("column %d runs over several lines; look for a stray quotation mark", i+1)
		}
		switch h.columns[i] {
		case username:
			e.Username = value
		case clientID:
			e.ClientID = value
		case passwordHash:
			e.Hash = value
		case password:
			if e.Password = cell; cell != value {
				return e, errors.New("the password starts or ends with a space; remove it or, if it is meant, use `credentials put`")
			}
		case grant:
			if e.Grant = json.RawMessage(value); value[0] != '{' || !json.Valid(e.Grant) {
				return e, errors.New(`the grant is not a JSON object such as {"publish": ["a/#"]}`)
			}
		}
	}
	return e, nil
}

func newReader(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord = separator, -1
	return rows
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

package roster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The columns, as columnsOf spells them.
const (
	username     = "username"
	clientID     = "clientid"
	password     = "password"
	passwordHash = "passwordhash"
	grant        = "grant"
)

const (
	known      = "username, client_id, password, password_hash and grant"
	separators = ",;\t|"
	// The header is among the first mostAbove lines, and no longer than longestHeader.
	mostAbove     = 100
	longestHeader = 64 << 10
)

var errNoHeader = errors.New("line 1: there is no header; start with a row such as username,password. The columns are " + known)

type header struct {
	line      int
	separator rune
	// columns has no unnamed one at its end.
	columns []string
	// padded says that a space follows each separator, as in a file that was typed.
	padded bool
}

// findHeader returns the first line that names columns, and the text after it. The
// header shows the separator, so a sep= line is only another title.
func findHeader(text string) (h header, body string, err error) {
	var above []string
	for body = text; body != "" && len(above) < mostAbove; {
		var line string
		line, body, _ = strings.Cut(body, "\n")
		for _, separator := range separators {
			if !strings.ContainsRune(line, separator) { // a header has two columns or more
				continue
			}
			cells, _ := newReader(line[:min(len(line), longestHeader)], separator).Read() // a title need not be CSV
			if h = (header{line: len(above) + 1, separator: separator, columns: columnsOf(cells)}); h.isOne() {
				h.padded = separator != '\t' && !slices.ContainsFunc(cells[1:len(h.columns)], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
				return h, body, errors.Join(h.checkTitles(above), h.checkColumns(cells))
			}
		}
		above = append(above, line)
	}
	return h, "", errNoHeader
}

// columnsOf reads "Client ID", "client-id" and "clientId" alike.
func columnsOf(cells []string) []string {
	columns := make([]string, len(cells))
	for i, cell := range cells {
		columns[i] = strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || r == '_' || r == '-' {
				return -1
			}
			return unicode.ToLower(r)
		}, cell)
	}
	for len(columns) > 0 && columns[len(columns)-1] == "" {
		columns = columns[:len(columns)-1]
	}
	return columns
}

func (h header) has(columns ...string) bool {
	return slices.ContainsFunc(h.columns, func(column string) bool { return slices.Contains(columns, column) })
}

func (h header) isOne() bool {
	return h.has(username, clientID) && h.has(password, passwordHash, grant)
}

// checkTitles keeps a credential from passing for a title, as in a sheet that was sorted with its header.
func (h header) checkTitles(lines []string) error {
	for i, line := range lines {
		if cells, _ := newReader(line, h.separator).Read(); filled(cells) > 1 {
			return fmt.Errorf("line %d: a row above the header (line %d) has several cells; move it below, or delete it", i+1, h.line)
		}
	}
	return nil
}

// checkColumns refuses an unknown one, as a misspelt grant must not be lost in silence.
func (h header) checkColumns(cells []string) error {
	for i, column := range h.columns {
		switch {
		case column == "":
		case !slices.Contains([]string{username, clientID, password, passwordHash, grant}, column):
			return fmt.Errorf("line %d: column %d, %.40q, is not one of %s; rename or delete it", h.line, i+1, cells[i], known)
		case slices.Index(h.columns, column) < i:
			return fmt.Errorf("line %d: column %d, %.40q, is there twice", h.line, i+1, cells[i])
		}
	}
	return nil
}

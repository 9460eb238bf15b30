package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// output is where sections go: standard output, the folder of results, and the page.
type output struct {
	*options
	stdout io.Writer
}

func (o output) savedFile(name string) string { return filepath.Join(o.results, name+".json") }

// save keeps only a whole table, so that trying one row costs no earlier result.
func (o output) save(s section) error {
	if o.results == "" || !o.whole() {
		return nil
	}
	text, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.results, 0o755); err != nil {
		return err
	}
	return replaceFile(o.savedFile(s.Name), string(text))
}

func (o output) republish() error {
	for _, t := range o.tables {
		var s section
		text, err := os.ReadFile(o.savedFile(t.name))
		if err == nil {
			err = json.Unmarshal(text, &s)
		}
		if err != nil {
			return fmt.Errorf("read the saved table %s, which a run without -saved makes: %w", t.name, err)
		}
		if err := o.publish(s); err != nil {
			return err
		}
	}
	return nil
}

func (o output) publish(s section) error {
	if _, err := fmt.Fprintf(o.stdout, "## %s\n\n%s\n\n", s.Name, s.Markdown); err != nil || o.page == "" {
		return err
	}
	if s.Chart != "" {
		if err := replaceFile(strings.TrimSuffix(o.page, filepath.Ext(o.page))+".svg", s.Chart); err != nil {
			return err
		}
	}
	page, err := o.pageWith(s)
	if err != nil {
		return err
	}
	return replaceFile(o.page, page)
}

// checkPage finds a missing marker before the time is spent.
func (o output) checkPage() error {
	for _, t := range o.tables {
		if _, err := o.pageWith(section{Name: t.name}); err != nil && o.page != "" {
			return err
		}
	}
	return nil
}

// pageWith returns the page with a section between its markers.
func (o output) pageWith(s section) (string, error) {
	page, err := os.ReadFile(o.page)
	if err != nil {
		return "", fmt.Errorf("-write: %w", err)
	}
	opening, closing := "<!-- bench:"+s.Name+" -->", "<!-- /bench:"+s.Name+" -->"
	before, rest, _ := strings.Cut(string(page), opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		return "", fmt.Errorf("-write: %s has no place for a table: add the lines %s and %s", o.page, opening, closing)
	}
	body := "\n\n" + s.Markdown + "\n\n"
	if strings.HasPrefix(rest, "\r\n") {
		body = strings.ReplaceAll(body, "\n", "\r\n")
	}
	return before + opening + body + closing + after, nil
}

// replaceFile leaves the old text or the new, whenever it is interrupted.
func replaceFile(path, text string) error {
	if err := os.WriteFile(path+".new", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

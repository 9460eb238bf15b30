package ctl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lines returns what prints each document of a stream on one line: the values of
// the leading fields, and then the others with their names.
func (p printer) lines(leading []string) func(json.RawMessage) error {
	if p.asJSON {
		return p.document
	}
	return func(document json.RawMessage) error {
		words, members := slices.Repeat([]string{"-"}, len(leading)), json.NewDecoder(bytes.NewReader(document))
		_, err := members.Token()
		for err == nil && members.More() {
			key, _ := members.Token() // Decode fails too, if this does
			var value json.RawMessage
			err = members.Decode(&value)
			name := fmt.Sprint(key)
			if at := slices.Index(leading, name); at >= 0 {
				words[at] = word(name, value)
			} else {
				words = append(words, escape(name)+"="+word(name, value))
			}
		}
		if err == nil {
			_, err = fmt.Fprintln(p.out, strings.Join(words, " "))
		}
		return err
	}
}

// word quotes a text that could pass for several.
func word(name string, value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return escapeJSON(value)
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil && name == "time" {
		return moment.Format("15:04:05.000")
	}
	if strings.ContainsAny(text, ` "=`) {
		return strconv.Quote(text)
	}
	return escape(text)
}

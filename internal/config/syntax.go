package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Reading a node takes about nodeWeight bytes, and those of its value and its whole
// key. maxWeight bounds a document with its aliases expanded, which also stops one
// that contains itself.
const (
	nodeWeight  = 512
	levelWeight = 32
	maxWeight   = 64 << 20
)

// parseDocument returns the tree of a YAML or JSON text, or nil if it is empty.
func parseDocument(file, text string) (*yaml.Node, error) {
	top, err := parseEither(file, text)
	if top == nil || err != nil {
		return nil, err
	}
	if budget := maxWeight; !expandAliases(top, 0, &budget) {
		return nil, &problem{at: origin{source: file}, err: errors.New("is too large or too deep, or has an alias that contains itself; write the values out, or keep them in a file of their own")}
	}
	return top, nil
}

// JSON has its own parser, because YAML's rejects some of it.
func parseEither(file, text string) (*yaml.Node, error) {
	var syntax *json.SyntaxError
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if err == nil {
		decoder := &jsonDecoder{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
		decoder.UseNumber()
		return decoder.node()
	}
	if strings.EqualFold(filepath.Ext(file), ".json") && errors.As(err, &syntax) {
		return nil, &problem{
			at:  origin{file, lineAt(text, max(int(syntax.Offset)-1, 0))},
			err: fmt.Errorf("not valid JSON: %w; JSON needs double quotes around text, and has no comments, trailing commas or code fences", err),
		}
	}
	return parseYAML(file, text)
}

func parseYAML(file, text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var top *yaml.Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return top, nil
		} else if err != nil {
			return nil, yamlProblem(file, text, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if top != nil {
			return nil, &problem{at: origin{file, document.Line}, err: errors.New("a second document starts here; remove the --- between them")}
		}
		top = document.Content[0]
	}
}

func expandAliases(node *yaml.Node, keyWeight int, budget *int) bool {
	if *budget -= nodeWeight + keyWeight + len(node.Value); *budget < 0 {
		return false
	}
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
		below := keyWeight + levelWeight
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			below += len(node.Content[i-1].Value)
		}
		if !expandAliases(node.Content[i], below, budget) {
			return false
		}
	}
	return true
}

// yamlProblem adds the likely fix to the parser's complaint. It never shows the
// line, which may hold a secret.
func yamlProblem(file, text string, err error) error {
	var failure *yaml.LoadError
	if !errors.As(err, &failure) {
		return &problem{at: origin{source: file}, err: fmt.Errorf("not valid YAML: %w", err)}
	}
	lines := strings.Split(text, "\n")
	number := min(max(failure.Mark.Line, 1), len(lines))
	line, read := lines[number-1], strings.Join(lines[:number], "\n")
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]

	fix := "check the indentation, brackets and quotes, and that each colon has a space after it"
	switch {
	case strings.Contains(indent, "\t"):
		fix = "the line is indented with a tab; use spaces"
	case strings.Contains(read, "\u00a0"):
		number = lineAt(read, strings.LastIndex(read, "\u00a0"))
		fix = "the line holds a no-break space, as text copied from a page does; use an ordinary one"
	case strings.Contains(read, "```"):
		number = lineAt(read, strings.Index(read, "```"))
		fix = "remove the ``` lines of the Markdown code block"
	case strings.Contains(line, `\`):
		fix = `put a value with \ in single quotes`
	case strings.Contains(line, "${"):
		fix = `put a value with ${...} in quotes`
	case strings.Contains(line, "*") || strings.Contains(line, "]:"):
		fix = "put a value that starts with * or [ in quotes"
	}
	complaint := failure.Message
	if begun := failure.ContextMark.Line; begun > 0 && begun != number {
		complaint += fmt.Sprintf(" %s that starts on line %d", failure.ContextMsg, begun)
	}
	return &problem{at: origin{file, number}, err: fmt.Errorf("not valid YAML: %s; %s", complaint, fix)}
}

// jsonDecoder reads valid JSON. It has counted the lines up to an offset in text.
type jsonDecoder struct {
	*json.Decoder
	text         string
	line, offset int
}

// node reads the next value as the node that YAML would give.
func (d *jsonDecoder) node() (*yaml.Node, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	end := int(d.InputOffset())
	d.line, d.offset = d.line+strings.Count(d.text[d.offset:end], "\n"), end
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token), Line: d.line}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Style = yaml.DoubleQuotedStyle
	case json.Delim:
		node.Kind, node.Value = yaml.SequenceNode, ""
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for d.More() {
			child, err := d.node()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = d.Token()
	}
	return node, err
}

// isPlain reports whether node is a scalar without quotes.
func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func isNull(node *yaml.Node) bool {
	return isPlain(node) && (node.Value == "" || node.Value == "~" || strings.EqualFold(node.Value, "null"))
}

// textNode is a value that came from outside any document.
func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}

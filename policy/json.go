package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// parseJSON takes text whose comments and trailing commas are blanked out.
func parseJSON(text []byte) (*node, error) {
	// Unlike the token stream, this gives exact offsets and sees trailing data.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, jsonFault(text, syntax)
		}
		return nil, err
	}
	r := jsonReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text))}
	r.tokens.UseNumber()
	return r.value(0)
}

func jsonFault(text []byte, err *json.SyntaxError) error {
	offset := int(err.Offset) - 1
	message := err.Error()
	// The character that the message quotes may be part of a secret.
	if rest, ok := strings.CutPrefix(message, "invalid character '"); ok {
		_, context, _ := strings.Cut(rest[1:], "' ")
		message = "unexpected character " + context
	}
	switch {
	case strings.Contains(message, "max depth"):
		return tooDeep(offset)
	case strings.Contains(message, "after top-level value"):
		return faultAt(offset, "there is more text after the closing }")
	case strings.Contains(message, "unexpected end"):
		return faultAt(offset, "the JSON is cut short: a quote, ] or } is missing")
	case text[offset] == '\'':
		message = "JSON needs double quotes, not single ones"
	case text[offset] == '/':
		message = "a comment is never closed, or a path is not in double quotes"
	case bytes.HasPrefix(text[offset:], []byte("NaN")), bytes.HasPrefix(text[offset:], []byte("Infinity")):
		message = "a number must be finite; for no limit, leave the key out"
	case strings.Contains(message, "escape"):
		message = "a backslash starts an escape; " + windowsPathHint
	case strings.Contains(message, "in literal"),
		strings.Contains(message, "looking for beginning") && inWord(text, offset),
		strings.Contains(message, "after") && inWord(text, offset) && inWord(text, offset-1):
		message = "keys and strings must be in double quotes, and a switch is true or false"
	}
	return syntaxFault(text, offset, "JSON", message)
}

type jsonReader struct {
	text   []byte
	tokens *json.Decoder
}

// next reads a token as a node that has no children yet.
func (r jsonReader) next() (*node, error) {
	rest := bytes.TrimLeft(r.text[r.tokens.InputOffset():], " \t\n,:")
	n := &node{kind: kindNull, offset: len(r.text) - len(rest)}
	token, err := r.tokens.Token()
	switch token := token.(type) {
	case json.Delim:
		n.kind = kindList
		if token == '{' {
			n.kind = kindTable
		}
	case string:
		n.kind, n.text = kindString, token
	case json.Number:
		n.kind, n.text = kindNumber, token.String()
	case bool:
		n.kind, n.text = kindBool, strconv.FormatBool(token)
	}
	return n, err
}

func (r jsonReader) value(depth int) (*node, error) {
	n, err := r.next()
	switch {
	case err != nil:
		return nil, err
	case depth > maxDepth:
		return nil, tooDeep(n.offset)
	case n.kind != kindTable && n.kind != kindList:
		return n, nil
	}
	for r.tokens.More() {
		if err := r.child(n, depth+1); err != nil {
			return nil, err
		}
	}
	_, err = r.tokens.Token() // This is the closing bracket.
	return n, err
}

func (r jsonReader) child(parent *node, depth int) error {
	if parent.kind == kindList {
		item, err := r.value(depth)
		parent.items = append(parent.items, item)
		return err
	}
	key, err := r.next()
	if err != nil {
		return err
	}
	value, err := r.value(depth)
	if err != nil {
		return err
	}
	return parent.add(member{key: key.text, offset: key.offset, value: value})
}

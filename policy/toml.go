package policy

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// An origin is how a table came to be, which decides how TOML lets it grow.
type origin int

const (
	inline  origin = iota // It is written { … }, or is no table, and cannot grow.
	implied               // It is the a of [a.b].
	header                // It is the a of [a].
	dotted                // It is the a of a.b = 1.
)

// tomlReader builds on go-toml's parser rather than its decoder, which ignores
// the case of keys and keeps no positions.
type tomlReader struct {
	origins map[*node]origin
}

// A cursor is a table and how deep it lies.
type cursor struct {
	table *node
	depth int
}

func parseTOML(text []byte) (*node, error) {
	var parser unstable.Parser
	parser.Reset(text)
	r := tomlReader{origins: map[*node]origin{}}
	root := cursor{table: &node{kind: kindTable}}
	current := root
	for parser.NextExpression() {
		var err error
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			current, err = r.header(root, expression)
		case unstable.ArrayTable:
			offset := int(expression.Child().Raw.Offset)
			err = faultAt(offset, "a policy has no lists of tables; write [name], not [[name]]")
		default:
			err = r.assign(current, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := parser.Error(); err != nil {
		if syntax, ok := errors.AsType[*unstable.ParserError](err); ok {
			return nil, tomlFault(text, int(parser.Range(syntax.Highlight).Offset), syntax.Message)
		}
		return nil, err
	}
	return root.table, nil
}

func (r tomlReader) header(at cursor, expression *unstable.Node) (cursor, error) {
	for keys := expression.Key(); keys.Next(); {
		how := implied
		if keys.IsLast() {
			how = header
		}
		var err error
		if at, err = r.enter(at, keys.Node(), how); err != nil {
			return at, err
		}
	}
	return at, nil
}

// enter steps into the table that a key names, and makes it if it is new.
func (r tomlReader) enter(at cursor, key *unstable.Node, how origin) (cursor, error) {
	name, offset := string(key.Data), int(key.Raw.Offset)
	if at.depth >= maxDepth {
		return at, tooDeep(offset)
	}
	table := at.table.byKey[name]
	if table == nil {
		table = &node{kind: kindTable, offset: offset}
		r.origins[table] = how
		err := at.table.add(member{key: name, offset: offset, value: table})
		return cursor{table: table, depth: at.depth + 1}, err
	}
	switch was := r.origins[table]; {
	case was == implied:
		r.origins[table] = how
	case was == inline, how == header, how == dotted && was == header:
		return at, repeated(name, offset)
	}
	return cursor{table: table, depth: at.depth + 1}, nil
}

func (r tomlReader) assign(at cursor, pair *unstable.Node) error {
	keys := pair.Key()
	for keys.Next() && !keys.IsLast() {
		var err error
		if at, err = r.enter(at, keys.Node(), dotted); err != nil {
			return err
		}
	}
	name, offset := string(keys.Node().Data), int(keys.Node().Raw.Offset)
	value, err := r.value(pair.Value(), offset, at.depth+1)
	if err != nil {
		return err
	}
	return at.table.add(member{key: name, offset: offset, value: value})
}

func (r tomlReader) value(from *unstable.Node, keyOffset, depth int) (*node, error) {
	n := &node{offset: int(from.Raw.Offset), text: string(from.Data)}
	if from.Kind == unstable.Array {
		n.offset = keyOffset // The parser keeps no offset for a list.
	}
	if depth > maxDepth {
		return nil, tooDeep(n.offset)
	}
	switch from.Kind {
	case unstable.Array:
		n.kind = kindList
		for items := from.Children(); items.Next(); {
			item, err := r.value(items.Node(), keyOffset, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case unstable.InlineTable:
		n.kind = kindTable
		for pairs := from.Children(); pairs.Next(); {
			if err := r.assign(cursor{table: n, depth: depth}, pairs.Node()); err != nil {
				return nil, err
			}
		}
	case unstable.String:
		n.kind = kindString
	case unstable.Bool:
		n.kind = kindBool
	case unstable.Integer, unstable.Float:
		n.kind = kindNumber
	default:
		n.kind = kindDate
	}
	return n, nil
}

func tomlFault(text []byte, offset int, message string) error {
	message = textfile.WithoutCharacter(message)
	has := func(part string) bool { return strings.Contains(message, part) }
	rest := string(text[offset:min(offset+2, len(text))])
	switch {
	case has("nested more than"):
		return tooDeep(offset)
	case has("escape"):
		message = `a backslash in double quotes starts an escape; put a Windows path in single quotes, as in 'C:\src'`
	case rest == "//", rest == "/*", strings.HasPrefix(rest, ";"):
		message = "a comment starts with #"
	case has("expected '='"):
		message = "expected key = value"
	case has("start of key"), has("close table name"):
		message += `; a key that holds a path needs quotes, as in [workspace."~/src/app"]`
	case has("unterminated"):
		offset = len(text) // The parser points at the last byte instead.
		fallthrough
	case has("cannot have new lines"):
		message = "the closing quote is missing"
	case has("keyword"), has("must be quoted"), has("digit"), has("leading zero"),
		inWord(text, offset) && (message == "unexpected character" || inWord(text, offset-1)):
		message = `a string must be in quotes, as in "10m" or "~/src", and a switch is true or false`
	case message == "unexpected character":
		message = "expected a value"
	}
	return syntaxFault(text, offset, "TOML", message)
}

package codexconfig

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// The markers stay as they are in every release, or an older block would not be found.
const (
	beginMarker = "# BEGIN cordon codex-config (format 1): these lines are rewritten"
	endMarker   = "# END cordon codex-config"
)

const (
	modeKey    = "sandbox_mode"
	tableKey   = "sandbox_workspace_write"
	networkKey = "network_access"
	profileKey = "default_permissions"
)

// The decoder follows a dotted key by recursion, and compares each key with those before it.
const maxKeyDepth, maxKeys = 100, 20000

// A statement is a comment, a header or a key with its value, in its whole lines.
type statement struct {
	kind unstable.Kind
	key  []string
	// text starts at the statement itself, and has the end of its last line.
	indent, text string
	// comment is the one at the end of that line.
	comment string
	// gap holds the blank lines before it.
	gap string
	// members are those of an inline table, which is then the value.
	members  []statement
	isInline bool
}

// split returns the statements, and the blank lines after the last.
func split(text []byte) (statements []statement, rest string, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	done, keys := 0, 0
	for parser.NextExpression() {
		node := parser.Expression()
		s := describe(&parser, node, true)
		start, end := int(node.Raw.Offset), int(node.Raw.Offset+node.Raw.Length)
		if node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
			start = done + bytes.IndexByte(text[done:], '[')
			end = start
		}
		if keys += countKeys(node); keys > maxKeys {
			return nil, "", fmt.Errorf("it has more than %d keys and tables", maxKeys)
		}
		if len(s.key) > maxKeyDepth {
			return nil, "", fmt.Errorf("%s: a key has more than %d parts", textfile.At(text, start), maxKeyDepth)
		}
		lineStart := bytes.LastIndexByte(text[:start], '\n') + 1
		tail, _, hasEnd := bytes.Cut(text[end:], []byte("\n"))
		if end += len(tail); hasEnd {
			end++
		}
		s.gap, s.indent, s.text, done = string(text[done:lineStart]), string(text[lineStart:start]), string(text[start:end]), end
		statements = append(statements, s)
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		return nil, "", fmt.Errorf("%s: not valid TOML: %s", textfile.At(text, int(parser.Range(syntax.Highlight).Offset)), syntax.Message)
	}
	return statements, string(text[done:]), parser.Error()
}

func countKeys(node *unstable.Node) (count int) {
	if node.Kind == unstable.KeyValue || node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
		count++
	}
	for children := node.Children(); children.Next(); {
		count += countKeys(children.Node())
	}
	return count
}

func describe(parser *unstable.Parser, node *unstable.Node, isOuter bool) statement {
	s := statement{kind: node.Kind, text: string(parser.Raw(node.Raw))}
	if node.Kind == unstable.Comment {
		return s
	}
	for keys := node.Key(); keys.Next(); {
		s.key = append(s.key, string(keys.Node().Data))
	}
	if !isOuter {
		return s
	}
	if next := node.Next(); next != nil && next.Kind == unstable.Comment {
		s.comment = strings.TrimRight(string(next.Data), "\r")
	}
	if s.isInline = node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable; s.isInline {
		for members := node.Value().Children(); members.Next(); {
			s.members = append(s.members, describe(parser, members.Node(), false))
			// Comments that follow each other hang on the first.
			for more := members.Node().Children(); members.Node().Kind == unstable.Comment && more.Next(); {
				s.members = append(s.members, describe(parser, more.Node(), false))
			}
		}
	}
	return s
}

// An edit sorts a file's statements into those that stay, and those that follow the
// block: once that has a dotted key of the table, TOML allows the table no header.
type edit struct {
	newline     string
	moved, kept strings.Builder
}

// line ends text with the file's line ending, if it has none.
func (e *edit) line(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return strings.TrimSuffix(text, "\r") + e.newline
}

// topLevel takes a statement that comes before any header. Codex puts its own new keys
// between the markers, so a line there is judged like any other.
func (e *edit) topLevel(s statement) {
	e.kept.WriteString(s.gap)
	switch {
	case slices.Equal(s.key, []string{modeKey}), slices.Equal(s.key, []string{tableKey, networkKey}):
		e.kept.WriteString(e.line(s.comment))
	case s.isInline && slices.Equal(s.key, []string{tableKey}):
		e.kept.WriteString(e.line(s.comment))
		for _, member := range s.members {
			e.member(member, &e.kept)
		}
	default:
		e.kept.WriteString(s.indent + s.text)
	}
}

// member writes a statement of the managed table as a top-level one.
func (e *edit) member(s statement, to *strings.Builder) {
	switch {
	case s.isMarker():
	case s.kind == unstable.Comment:
		to.WriteString(e.line(s.indent + s.text))
	case slices.Equal(s.key, []string{networkKey}):
		to.WriteString(e.line(s.comment))
	default:
		to.WriteString(e.line(tableKey + "." + s.text))
	}
}

func (e *edit) sort(statements []statement) {
	var header []string
	for len(statements) > 0 {
		s := statements[0]
		statements = statements[1:]
		switch {
		case s.isMarker():
			e.kept.WriteString(s.gap)
		case header != nil && s.gap != "" && introducesTable(s, statements):
			e.kept.WriteString(s.gap)
			for ; s.kind == unstable.Comment; s, statements = statements[0], statements[1:] {
				e.member(s, &e.moved)
			}
			statements = e.moveTable(s, statements)
		case s.isManagedHeader():
			header = s.key
			e.kept.WriteString(s.gap)
			statements = e.moveTable(s, statements)
		case s.kind == unstable.Table, s.kind == unstable.ArrayTable:
			header = s.key
			fallthrough
		case header != nil:
			e.kept.WriteString(s.gap + s.indent + s.text)
		default:
			e.topLevel(s)
		}
	}
}

func (s statement) isMarker() bool {
	line := strings.TrimSpace(s.text)
	return line == beginMarker || line == endMarker
}

func (s statement) isManagedHeader() bool {
	return s.kind == unstable.Table && slices.Equal(s.key, []string{tableKey})
}

// introducesTable reports whether first starts the comments that stand right above the managed table.
func introducesTable(first statement, rest []statement) bool {
	if first.kind != unstable.Comment {
		return false
	}
	end := slices.IndexFunc(rest, func(s statement) bool { return s.kind != unstable.Comment || s.gap != "" })
	return end >= 0 && rest[end].gap == "" && rest[end].isManagedHeader()
}

// moveTable leaves the comments that stand right above the next table.
func (e *edit) moveTable(header statement, statements []statement) (rest []statement) {
	count := slices.IndexFunc(statements, func(s statement) bool { return s.kind == unstable.Table || s.kind == unstable.ArrayTable })
	if count < 0 {
		count = len(statements)
	}
	for count > 0 && count < len(statements) && statements[count].gap == "" && statements[count-1].kind == unstable.Comment {
		count--
	}
	e.moved.WriteString(e.line(header.comment))
	for _, s := range statements[:count] {
		e.member(s, &e.moved)
	}
	return statements[count:]
}

// Rewrite returns the text of a config.toml with the managed block at its top. All else
// stays, but for an older sandbox_mode and network_access, and the header of the latter's
// table. It is an error if the result would not parse.
func Rewrite(text []byte, mode Mode) ([]byte, error) {
	if mode != WorkspaceWrite && mode != FullAccess {
		return nil, fmt.Errorf("%q is no mode that is managed", mode)
	}
	statements, rest, err := split(text)
	if err != nil {
		return nil, err
	}
	e := &edit{newline: "\n"}
	if first, _, found := bytes.Cut(text, []byte("\n")); found && bytes.HasSuffix(first, []byte("\r")) {
		e.newline = "\r\n"
	}
	e.sort(statements)
	block := []string{beginMarker, fmt.Sprintf("%s = %q", modeKey, mode)}
	if mode == WorkspaceWrite {
		block = append(block, tableKey+"."+networkKey+" = true")
	}
	block = append(block, endMarker, "")
	result := []byte(strings.Join(block, e.newline) + e.moved.String() + e.kept.String() + rest)
	if err := toml.Unmarshal(result, new(table)); err != nil {
		// A fault of the file's own is told with its own line.
		if own, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal(text, new(table))); ok {
			line, _ := own.Position()
			return nil, fmt.Errorf("line %d: not valid TOML: %s", line, strings.TrimPrefix(own.Error(), "toml: "))
		}
		return nil, fmt.Errorf("with the managed block it would not be valid TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	return result, nil
}

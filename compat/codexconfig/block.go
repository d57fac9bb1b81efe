package codexconfig

import (
	"bytes"
	"cmp"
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

var networkPath = []string{tableKey, networkKey}

// isManaged reports whether a whole key is one that the block sets.
func isManaged(key []string) bool {
	return slices.Equal(key, []string{modeKey}) || slices.Equal(key, networkPath)
}

// These bound the TOML decoder, which follows a dotted key by recursion, and compares
// each key with all those before it.
const maxKeyDepth, maxKeys = 100, 20000

// A statement is a comment, a header or a key with its value, in its whole lines.
type statement struct {
	kind unstable.Kind
	key  []string
	// value is that of a string or a boolean.
	value string
	// gap holds the blank lines before the statement, and indent the blanks on its own line.
	gap, indent string
	// text runs from the statement to the end of its last line.
	text string
	// comment is the one at the end of that line.
	comment string
	// isInline says that the value is an inline table, with these members.
	isInline bool
	members  []statement
}

// split returns the statements, and the blank lines after the last.
func split(text []byte) (statements []statement, rest string, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	done, keys, isTopLevel := 0, 0, true
	for parser.NextExpression() {
		node := parser.Expression()
		s := describe(&parser, node)
		start, end := int(node.Raw.Offset), int(node.Raw.Offset+node.Raw.Length)
		if isHeader(node.Kind) {
			start = done + bytes.IndexByte(text[done:], '[')
			end = start
			isTopLevel = false
		}
		keys += countKeys(node)
		if isTopLevel && isManaged(s.key) {
			keys-- // The block must not take a file past the limit.
		}
		if keys > maxKeys {
			return nil, "", fmt.Errorf("it has more than %d keys and tables", maxKeys)
		}
		if len(s.key) > maxKeyDepth {
			return nil, "", fmt.Errorf("%s: a key has more than %d parts", textfile.At(text, start), maxKeyDepth)
		}
		lineStart := bytes.LastIndexByte(text[:start], '\n') + 1
		tail, _, hasEnd := bytes.Cut(text[end:], []byte("\n"))
		end += len(tail)
		if hasEnd {
			end++
		}
		s.gap = string(text[done:lineStart])
		s.indent = string(text[lineStart:start])
		s.text = string(text[start:end])
		done = end
		statements = append(statements, s)
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset := int(parser.Range(syntax.Highlight).Offset)
		why := cmp.Or(textfile.ExplainLookalike(text, offset), textfile.WithoutCharacter(syntax.Message))
		return nil, "", fmt.Errorf("%s: not valid TOML: %s", textfile.At(text, offset), why)
	}
	return statements, string(text[done:]), parser.Error()
}

func isHeader(kind unstable.Kind) bool { return kind == unstable.Table || kind == unstable.ArrayTable }

func countKeys(node *unstable.Node) (count int) {
	if node.Kind == unstable.KeyValue || isHeader(node.Kind) {
		count++
	}
	for children := node.Children(); children.Next(); {
		count += countKeys(children.Node())
	}
	return count
}

// newStatement fills in only the kind, the key, the value and the node's own text.
func newStatement(parser *unstable.Parser, node *unstable.Node) statement {
	s := statement{kind: node.Kind, text: string(parser.Raw(node.Raw))}
	if node.Kind != unstable.Comment {
		for keys := node.Key(); keys.Next(); {
			s.key = append(s.key, string(keys.Node().Data))
		}
	}
	if node.Kind == unstable.KeyValue {
		s.value = string(node.Value().Data)
	}
	return s
}

// describe is newStatement with the trailing comment, and the members of an inline table.
func describe(parser *unstable.Parser, node *unstable.Node) statement {
	s := newStatement(parser, node)
	if node.Kind == unstable.Comment {
		return s
	}
	if next := node.Next(); next != nil && next.Kind == unstable.Comment {
		s.comment = strings.TrimRight(string(next.Data), "\r")
	}
	s.isInline = node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable
	if !s.isInline {
		return s
	}
	for members := node.Value().Children(); members.Next(); {
		member := members.Node()
		s.members = append(s.members, newStatement(parser, member))
		if member.Kind == unstable.Comment {
			// The parser makes consecutive comments children of the first.
			for more := member.Children(); more.Next(); {
				s.members = append(s.members, newStatement(parser, more.Node()))
			}
		}
	}
	return s
}

// An edit sorts a file's statements into those that are kept in place, and those that are
// moved to follow the managed block. The block sets a dotted key of the managed table, and
// after that TOML allows the table no header, so its other keys must become dotted too.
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
	case isManaged(s.key):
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
			for s.kind == unstable.Comment {
				e.member(s, &e.moved)
				s, statements = statements[0], statements[1:]
			}
			statements = e.moveTable(s, statements)
		case s.isManagedHeader():
			header = s.key
			e.kept.WriteString(s.gap)
			statements = e.moveTable(s, statements)
		case isHeader(s.kind):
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

// moveTable moves the managed table's statements, and returns those that follow. Comments
// that stand right above the next table stay with that one.
func (e *edit) moveTable(header statement, statements []statement) (rest []statement) {
	count := slices.IndexFunc(statements, func(s statement) bool { return isHeader(s.kind) })
	if count < 0 {
		count = len(statements)
	}
	for count > 0 && count < len(statements) &&
		statements[count].gap == "" && statements[count-1].kind == unstable.Comment {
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
	// What is written must be taken the next time.
	if len(result)+len(byteOrderMark) > MaxFileSize {
		return nil, fmt.Errorf("with the managed block it would be larger than the limit of %d MiB", MaxFileSize>>20)
	}
	if _, _, err := split(result); err != nil {
		return nil, fmt.Errorf("with the managed block: %w", err)
	}
	if err := toml.Unmarshal(result, new(table)); err != nil {
		// If the original is at fault, the error gives the line in the original.
		if own, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal(text, new(table))); ok {
			line, _ := own.Position()
			return nil, fmt.Errorf("line %d: not valid TOML: %s", line, strings.TrimPrefix(own.Error(), "toml: "))
		}
		why := strings.TrimPrefix(err.Error(), "toml: ")
		return nil, fmt.Errorf("with the managed block it would not be valid TOML: %s", why)
	}
	return result, nil
}

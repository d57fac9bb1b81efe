package policy

import "fmt"

// maxDepth bounds the nesting of tables and lists. No policy needs half of it.
const maxDepth = 16

// A kind is the type of a value as it was written.
type kind int

const (
	kindTable kind = iota
	kindList
	kindString
	kindNumber
	kindBool
	kindDate
	kindNull
)

var kindNames = [...]string{
	kindTable: "a table", kindList: "a list", kindString: "a string", kindNumber: "a number",
	kindBool: "a boolean", kindDate: "a date", kindNull: "null",
}

func (k kind) String() string { return kindNames[k] }

// A node is a value in a file. TOML and JSON are both parsed into nodes, so that
// one decoder holds them to the same rules and can say where a fault is.
type node struct {
	kind   kind
	offset int
	// text is a string's content, or any other single value as written.
	text    string
	items   []*node
	members []member
	byKey   map[string]*node
}

// A member is one key of a table.
type member struct {
	key    string
	offset int
	value  *node
}

func (n *node) add(m member) error {
	if n.byKey[m.key] != nil {
		return repeated(m.key, m.offset)
	}
	if n.byKey == nil {
		n.byKey = map[string]*node{}
	}
	n.byKey[m.key] = m.value
	n.members = append(n.members, m)
	return nil
}

// A fault is an error at a byte offset. Only the one that is reported is turned
// into a line, which keeps loading linear.
type fault struct {
	offset  int
	message string
}

func (f *fault) Error() string { return f.message }

func faultAt(offset int, format string, args ...any) error {
	return &fault{offset: offset, message: fmt.Sprintf(format, args...)}
}

func repeated(key string, offset int) error {
	return faultAt(offset, "the key %s is repeated; keep one, or join them", showKey(key))
}

func tooDeep(offset int) error {
	return faultAt(offset, "nested deeper than the limit of %d levels", maxDepth)
}

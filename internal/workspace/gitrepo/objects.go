package gitrepo

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"sort"
	"strconv"
	"strings"
)

// The modes of entries in an index or a tree.
const (
	ModeExecutable = 0o100755
	ModeLink       = 0o120000
	ModeTree       = 0o40000
	ModeGitlink    = modeGitlink
)

// maxObjectSize bounds a commit or a tree that is read.
const maxObjectSize = 16 << 20

// Mode returns the entry's type and permissions, as git writes them.
func (e Entry) Mode() uint32 { return binary.BigEndian.Uint32(e.object[modeAt:]) }

// PackIndexLists reports whether a pack's index of version 2 lists an object, given in hex. See gitformat-pack(5).
func PackIndexLists(index io.ReaderAt, id string) bool {
	const signature = "\xfftOc\x00\x00\x00\x02"
	wanted, err := hex.DecodeString(id)
	head := make([]byte, len(signature)+256*4)
	if _, readErr := index.ReadAt(head, 0); err != nil || readErr != nil || !bytes.HasPrefix(head, []byte(signature)) {
		return false
	}
	name := make([]byte, len(wanted))
	_, found := sort.Find(int(binary.BigEndian.Uint32(head[len(head)-4:])), func(i int) int {
		if _, err := index.ReadAt(name, int64(len(head))+int64(i)*int64(len(name))); err != nil {
			return -1
		}
		return bytes.Compare(wanted, name)
	})
	return found
}

// An Object is a loose commit or tree.
type Object struct {
	// Kind is "commit" or "tree", and is empty for anything else.
	Kind    string
	content []byte
}

// ReadObject reads the file of a loose object.
func ReadObject(file io.Reader) Object {
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return Object{}
	}
	start := make([]byte, len("commit "))
	_, _ = io.ReadFull(inflated, start) // What is cut short has no kind.
	kind, _, _ := strings.Cut(string(start), " ")
	if kind != "commit" && kind != "tree" {
		return Object{}
	}
	rest, _ := io.ReadAll(io.LimitReader(inflated, maxObjectSize)) // What was read before an error still counts.
	_, content, _ := bytes.Cut(append(start, rest...), []byte{0})
	return Object{Kind: kind, content: content}
}

// Header returns the values of a commit's header, such as "tree" or "parent".
func (o Object) Header(name string) (values []string) {
	headers, _, _ := strings.Cut(string(o.content), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		if value, found := strings.CutPrefix(line, name+" "); found {
			values = append(values, value)
		}
	}
	return values
}

// A TreeEntry is one name in a tree. Its ID is in hex.
type TreeEntry struct {
	Name, ID string
	Mode     uint32
}

// Entries yields those of a tree, up to the first that is damaged.
func (o Object) Entries(isSHA256 bool) iter.Seq[TreeEntry] {
	hashSize := sha1Size
	if isSHA256 {
		hashSize = sha256Size
	}
	return func(yield func(TreeEntry) bool) {
		for rest := o.content; o.Kind == "tree"; rest = rest[hashSize:] {
			var head []byte
			head, rest, _ = bytes.Cut(rest, []byte{0})
			digits, name, _ := strings.Cut(string(head), " ")
			mode, err := strconv.ParseUint(digits, 8, 32)
			if err != nil || len(rest) < hashSize ||
				!yield(TreeEntry{Name: name, ID: hex.EncodeToString(rest[:hashSize]), Mode: uint32(mode)}) {
				return
			}
		}
	}
}

package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// BlobID returns the name, in hex, that git gives a file's content.
func BlobID(content []byte, isSHA256 bool) string {
	digest := sha1.New()
	if isSHA256 {
		digest = sha256.New()
	}
	fmt.Fprintf(digest, "blob %d\x00", len(content))
	digest.Write(content)
	return hex.EncodeToString(digest.Sum(nil))
}

// Staged reports whether the index lists the file at path, and whether with just this content. Unlike the
// first, the second cannot be forged without knowing the content.
func (c Checkout) Staged(path, content string) (tracked, withContent bool) {
	name, err := filepath.Rel(c.Top, path)
	if err != nil || c.GitDir == "" {
		return false, false
	}
	name = filepath.ToSlash(name)
	id, _ := hex.DecodeString(BlobID([]byte(content), c.UsesSHA256()))
	for _, index := range c.indexFiles() {
		readIndex(index, len(id), func(r *indexReader) bool {
			if r.name == name {
				tracked = true
				withContent = withContent || bytes.HasPrefix(r.fixed[statSize:], id)
			}
			return r.name < name
		})
	}
	return tracked, withContent
}

// PlainlyIgnores reports whether a .gitignore beside the file at path, or at the top, ignores that or a directory
// above it by a name alone. If not, git may ignore it all the same.
func (c Checkout) PlainlyIgnores(path string) bool {
	for at := path; at != c.Top && paths.Within(at, c.Top); at = paths.Parent(at) {
		if c.ignoresName(at, at != path) {
			return true
		}
	}
	return false
}

func (c Checkout) ignoresName(path string, isDir bool) (ignored bool) {
	for _, dir := range slices.Compact([]string{c.Top, filepath.Dir(path)}) {
		text, _ := untrusted.Read(filepath.Join(dir, ".gitignore")) // A missing file ignores nothing.
		for line := range strings.Lines(text) {
			pattern, isException := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
			if isDir {
				pattern = strings.TrimSuffix(pattern, "/")
			}
			if isException || dir == filepath.Dir(path) && strings.LastIndexByte(pattern, '/') == 0 {
				pattern = filepath.Base(pattern)
			}
			if matched, _ := filepath.Match(pattern, filepath.Base(path)); matched {
				ignored = !isException
			}
		}
	}
	return ignored
}

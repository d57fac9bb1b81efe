package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// Staged reports whether the index lists the file at path, and whether with just this content. Unlike the
// first, the second cannot be forged without knowing the content.
func (c Checkout) Staged(path, content string) (tracked, withContent bool) {
	name, err := filepath.Rel(c.Top, path)
	if err != nil || c.GitDir == "" {
		return false, false
	}
	name = filepath.ToSlash(name)
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	sum1, sum256 := sha1.Sum(blob), sha256.Sum256(blob)
	id := sum1[:]
	if c.UsesSHA256() {
		id = sum256[:]
	}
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

// PlainlyIgnores reports whether a .gitignore beside the file at path, or at the top, ignores it by its
// name alone. If not, git may ignore it all the same.
func (c Checkout) PlainlyIgnores(path string) (ignored bool) {
	for _, dir := range slices.Compact([]string{c.Top, filepath.Dir(path)}) {
		text, _ := untrusted.Read(filepath.Join(dir, ".gitignore")) // A missing file ignores nothing.
		for line := range strings.Lines(text) {
			pattern, isException := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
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

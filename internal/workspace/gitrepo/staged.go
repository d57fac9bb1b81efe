package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// HasStaged reports whether the index lists the file at path with just this content, so that anyone who can
// read the repository can read that. Unlike being tracked, this cannot be forged without knowing the content.
func (c Checkout) HasStaged(path, content string) (staged bool) {
	name, err := filepath.Rel(c.Top, path)
	if err != nil || c.GitDir == "" {
		return false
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
			staged = staged || r.name == name && bytes.HasPrefix(r.fixed[statSize:], id)
			return r.name < name
		})
	}
	return staged
}

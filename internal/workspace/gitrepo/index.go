package gitrepo

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// From gitformat-index(5).
const (
	statSize     = 40
	modeAt       = 24
	modeGitlink  = 0o160000
	sha1Size     = 20
	sha256Size   = 32
	flagExtended = 0x4000
)

// Tracked returns the files at or beneath wanted that the index lists. All paths
// are absolute. The index is sorted and settings start with a dot, so little of
// it is read.
func (c Checkout) Tracked(wanted []string) []string {
	var names []string
	for _, path := range wanted {
		if name, err := filepath.Rel(c.Top, path); err == nil && paths.Within(path, c.Top) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	if len(names) == 0 {
		return nil
	}
	var tracked []string
	last := slices.Max(names) + "0" // "0" follows "/", so this sorts after all in that directory.
	c.readIndexes(func(entry string, _ bool) bool {
		holdsEntry := func(name string) bool { return entry == name || strings.HasPrefix(entry, name+"/") }
		if slices.ContainsFunc(names, holdsEntry) {
			tracked = append(tracked, filepath.Join(c.Top, entry))
		}
		return entry < last
	})
	return tracked
}

// Gitlinks returns the directories that the index lists as repositories of their own.
func (c Checkout) Gitlinks() (tops []string) {
	c.readIndexes(func(entry string, isGitlink bool) bool {
		if isGitlink && filepath.IsLocal(entry) {
			tops = append(tops, filepath.Join(c.Top, entry))
		}
		return true
	})
	return tops
}

// UsesSHA256 reports whether the repository names its objects by that hash, and not by SHA-1.
func (c Checkout) UsesSHA256() bool {
	config := ReadConfig(filepath.Join(c.CommonDir, "config"), "")
	return slices.Contains(config.Values("extensions.objectformat"), "sha256")
}

func (c Checkout) readIndexes(yield func(name string, isGitlink bool) bool) {
	if c.GitDir == "" {
		return
	}
	hashSize := sha1Size
	if c.UsesSHA256() {
		hashSize = sha256Size
	}
	for _, index := range c.indexFiles() {
		readIndex(index, hashSize, func(r *indexReader) bool {
			return yield(r.name, binary.BigEndian.Uint32(r.fixed[modeAt:]) == modeGitlink)
		})
	}
}

// indexFiles includes the shared part of a split index, which holds most names.
func (c Checkout) indexFiles() []string {
	files := []string{filepath.Join(c.GitDir, "index")}
	entries, _ := os.ReadDir(c.GitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			files = append(files, filepath.Join(c.GitDir, entry.Name()))
		}
	}
	return files
}

// IndexDigest is a hash of what an index has staged, less the times and sizes that any
// `git status` may refresh. It is "" for a file that is no plain index.
func IndexDigest(path string) string {
	for _, hashSize := range []int{sha1Size, sha256Size} {
		digest := sha256.New()
		whole := readIndex(path, hashSize, func(r *indexReader) bool {
			fmt.Fprintf(digest, "%x %x %x %q", r.fixed[modeAt:modeAt+4], r.fixed[statSize:], r.extended, r.name)
			// Only a split index has entries without a name. With the wrong size of hash, a name has another length.
			length := binary.BigEndian.Uint16(r.fixed[len(r.fixed)-2:]) & nameLengthMask
			return r.name != "" && int(length) == min(len(r.name), nameLengthMask)
		})
		if whole {
			return fmt.Sprintf("%x", digest.Sum(nil))
		}
	}
	return ""
}

// readIndex calls yield for each entry until it returns false, or the file stops
// making sense. It reports whether it read them all.
func readIndex(path string, hashSize int, yield func(*indexReader) bool) (whole bool) {
	file, err := untrusted.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var header struct {
		Magic          [4]byte
		Version, Count uint32
	}
	reader := indexReader{Reader: bufio.NewReaderSize(file, 16<<10), fixed: make([]byte, statSize+hashSize+2)}
	err = binary.Read(reader, binary.BigEndian, &header)
	if err != nil || string(header.Magic[:]) != "DIRC" || header.Version < 2 || header.Version > 4 {
		return false
	}
	reader.compressed = header.Version == 4
	for range header.Count {
		if reader.next() != nil || !yield(&reader) {
			return false
		}
	}
	return true
}

type indexReader struct {
	*bufio.Reader
	// compressed names are written as a change to the one before.
	compressed bool
	fixed      []byte
	extended   [2]byte
	name       string
}

func (r *indexReader) next() error {
	if _, err := io.ReadFull(r, r.fixed); err != nil {
		return err
	}
	size := len(r.fixed)
	r.extended = [2]byte{}
	if binary.BigEndian.Uint16(r.fixed[size-2:])&flagExtended != 0 {
		size += 2
		if _, err := io.ReadFull(r, r.extended[:]); err != nil {
			return err
		}
	}
	kept := 0
	if r.compressed {
		dropped, err := r.varint()
		kept = len(r.name) - dropped
		if err != nil || kept < 0 {
			return io.ErrUnexpectedEOF
		}
	}
	rest, err := r.ReadSlice(0)
	if err != nil || kept+len(rest) > r.Size() {
		return io.ErrUnexpectedEOF
	}
	r.name = r.name[:kept] + string(rest[:len(rest)-1])
	if !r.compressed {
		// An entry is padded to a multiple of eight bytes.
		_, err = r.Discard(-(size + len(rest)) & 7)
	}
	return err
}

// varint reads git's own encoding, in which each further byte adds one.
func (r *indexReader) varint() (int, error) {
	value := -1
	for range 4 {
		b, err := r.ReadByte()
		value = (value+1)<<7 | int(b&0x7f)
		if err != nil || b < 0x80 {
			return value, err
		}
	}
	return 0, io.ErrUnexpectedEOF
}

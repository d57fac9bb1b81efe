package gitrepo

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"slices"
)

// From gitformat-index(5).
const (
	headerSize = 12
	// These are parts of an entry's flags, and skipWorktree of the first byte of its extended flags.
	nameLengthMask = 0x0fff
	stageMask      = 0x3000
	skipWorktree   = 0x40
)

// MaxIndexSize bounds an index that is read whole, and also the sum of its names.
const MaxIndexSize = 256 << 20

var errDamagedIndex = errors.New("the index is damaged, or of an unknown version")

// An Index is the whole of an index file, read in order to change it.
type Index struct {
	Entries []Entry

	version    uint32
	hashSize   int
	extensions []byte
}

// An Entry is a file in an Index. Its Name has slashes, and starts at the top of the checkout.
type Entry struct {
	Name string
	// Skipped is the skip-worktree flag, with which git takes the file for unchanged and does not look at it.
	Skipped bool

	// object holds the file's times, mode and hash.
	object []byte
	// flags lacks the name's length and flagExtended, and extended lacks skipWorktree.
	flags    uint16
	extended [2]byte
}

// ID returns the name of the entry's blob, in hex.
func (e Entry) ID() string { return hex.EncodeToString(e.object[statSize:]) }

// Unmerged reports whether e is one side of a conflict.
func (e Entry) Unmerged() bool { return e.flags&stageMask != 0 }

// ParseIndex reads an index of version 2, 3 or 4. It joins a split index with its shared part,
// which it gets from readFile by the name that it has in the git directory.
func ParseIndex(data []byte, isSHA256 bool, readFile func(name string) ([]byte, error)) (*Index, error) {
	hashSize := sha1Size
	if isSHA256 {
		hashSize = sha256Size
	}
	index, link, err := parseIndexFile(data, hashSize)
	if err != nil {
		return nil, err
	}
	if link == nil {
		return index, nil
	}
	return index, index.joinShared(link, readFile)
}

// parseIndexFile returns the content of the "link" extension too, if the index is split.
func parseIndexFile(data []byte, hashSize int) (index *Index, link []byte, err error) {
	if len(data) < headerSize+hashSize || string(data[:4]) != "DIRC" {
		return nil, nil, errDamagedIndex
	}
	index = &Index{version: binary.BigEndian.Uint32(data[4:]), hashSize: hashSize}
	body, sum := data[:len(data)-hashSize], data[len(data)-hashSize:]
	// With index.skipHash, git writes zeros in place of the checksum.
	isIntact := isZero(sum) || bytes.Equal(sum, index.checksum(body))
	if !isIntact || index.version < 2 || index.version > 4 {
		return nil, nil, errDamagedIndex
	}
	reader := indexReader{
		Reader:     bufio.NewReaderSize(bytes.NewReader(body[headerSize:]), 16<<10),
		compressed: index.version == 4,
		fixed:      make([]byte, statSize+hashSize+2),
	}
	namesSize := 0
	for range binary.BigEndian.Uint32(data[8:]) {
		err := reader.next()
		namesSize += len(reader.name)
		if err != nil || namesSize > MaxIndexSize {
			return nil, nil, errDamagedIndex
		}
		index.Entries = append(index.Entries, reader.entry())
	}
	rest, _ := io.ReadAll(reader) // It reads from memory.
	link, err = index.takeExtensions(rest)
	return index, link, err
}

func (r *indexReader) entry() Entry {
	flagsAt := len(r.fixed) - 2
	return Entry{
		Name:     r.name,
		Skipped:  r.extended[0]&skipWorktree != 0,
		object:   slices.Clone(r.fixed[:flagsAt]),
		flags:    binary.BigEndian.Uint16(r.fixed[flagsAt:]) &^ (nameLengthMask | flagExtended),
		extended: [2]byte{r.extended[0] &^ skipWorktree, r.extended[1]},
	}
}

// takeExtensions keeps those that stay true when the entries are written again.
func (x *Index) takeExtensions(data []byte) (link []byte, err error) {
	for len(data) > 0 {
		if len(data) < 8 || uint64(binary.BigEndian.Uint32(data[4:])) > uint64(len(data)-8) {
			return nil, errDamagedIndex
		}
		end := 8 + int(binary.BigEndian.Uint32(data[4:]))
		switch string(data[:4]) {
		case "link":
			link = data[8:end]
		case "EOIE", "IEOT":
			// These hold offsets in the file, and only speed up reading it.
		default:
			x.extensions = append(x.extensions, data[:end]...)
		}
		data = data[end:]
	}
	return link, nil
}

// Encode returns the index as one file. Like git, it takes version 3 over 2 only if an entry needs that.
func (x *Index) Encode() []byte {
	version := x.version
	if version < 4 {
		version = 2
		if slices.ContainsFunc(x.Entries, Entry.isExtended) {
			version = 3
		}
	}
	data := binary.BigEndian.AppendUint32([]byte("DIRC"), version)
	data = binary.BigEndian.AppendUint32(data, uint32(len(x.Entries)))
	previous := ""
	for _, e := range x.Entries {
		start := len(data)
		data = e.appendFixed(data)
		if version == 4 {
			data = appendCompressed(data, previous, e.Name)
		} else {
			data = append(data, e.Name...)
			data = append(data, make([]byte, 8-(len(data)-start)%8)...)
		}
		previous = e.Name
	}
	data = append(data, x.extensions...)
	return append(data, x.checksum(data)...)
}

func (e Entry) isExtended() bool { return e.Skipped || e.extended != [2]byte{} }

// appendFixed appends all that comes before the entry's name.
func (e Entry) appendFixed(data []byte) []byte {
	data = append(data, e.object...)
	flags := e.flags | uint16(min(len(e.Name), nameLengthMask))
	if !e.isExtended() {
		return binary.BigEndian.AppendUint16(data, flags)
	}
	if e.Skipped {
		e.extended[0] |= skipWorktree
	}
	return append(binary.BigEndian.AppendUint16(data, flags|flagExtended), e.extended[:]...)
}

// appendCompressed appends how many bytes to drop from the previous name, and then what to add.
func appendCompressed(data []byte, previous, name string) []byte {
	kept := 0
	for kept < min(len(previous), len(name)) && previous[kept] == name[kept] {
		kept++
	}
	dropped := len(previous) - kept
	varint := []byte{byte(dropped & 0x7f)}
	for dropped >= 0x80 {
		dropped = dropped>>7 - 1
		varint = slices.Insert(varint, 0, 0x80|byte(dropped&0x7f))
	}
	data = append(data, varint...)
	data = append(data, name[kept:]...)
	return append(data, 0)
}

func (x *Index) checksum(body []byte) []byte {
	if x.hashSize == sha256Size {
		sum := sha256.Sum256(body)
		return sum[:]
	}
	sum := sha1.Sum(body)
	return sum[:]
}

func isZero(hash []byte) bool { return len(bytes.Trim(hash, "\x00")) == 0 }

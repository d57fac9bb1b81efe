package hardlink

import (
	"encoding/binary"
	"hash/crc32"
	"strings"
)

// memoHeader starts a saved memo, and has its format's version. The area's key, the holders and the trees of the
// roots follow, and then a checksum. A number is a varint, and a string or a list starts with its length.
const memoHeader = "cordon links 1\n"

// The flags of a dir.
const (
	flagVenv = 1 << iota
	flagChecked
	flagLinks
)

func (m *memo) encode() []byte {
	data := binary.AppendUvarint([]byte(memoHeader), m.areaKey)
	data = binary.AppendUvarint(data, uint64(len(m.holders)))
	for path, stamp := range m.holders {
		data = appendString(data, path)
		data = binary.AppendUvarint(data, stamp)
	}
	data = binary.AppendUvarint(data, uint64(len(m.roots)))
	for _, root := range m.roots {
		data = appendDir(data, root)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func appendString(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func appendDir(data []byte, d *dir) []byte {
	data = appendString(data, d.name)
	data = appendString(data, d.sample)
	data = binary.AppendUvarint(data, d.stamp)
	flags := flagIf(d.isVenv, flagVenv) | flagIf(d.isChecked, flagChecked) | flagIf(d.hasLinks, flagLinks)
	data = binary.AppendUvarint(data, flags)
	data = binary.AppendUvarint(data, uint64(len(d.subdirs)))
	for _, sub := range d.subdirs {
		data = appendDir(data, sub)
	}
	return data
}

func flagIf(isSet bool, flag uint64) uint64 {
	if isSet {
		return flag
	}
	return 0
}

func newMemo() *memo { return &memo{roots: map[string]*dir{}, holders: map[string]uint64{}} }

// decodeMemo returns an empty memo for anything but the whole result of encode.
func decodeMemo(data []byte) *memo {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return newMemo()
	}
	body, isKnown := strings.CutPrefix(string(data[:end]), memoHeader)
	if !isKnown {
		return newMemo()
	}
	r := &reader{rest: body}
	m := newMemo()
	m.areaKey = r.number()
	for range r.length() {
		path := r.string()
		m.holders[path] = r.number()
	}
	for range r.length() {
		root := r.dir()
		m.roots[root.name] = root
	}
	if r.isDamaged {
		return newMemo()
	}
	return m
}

// A reader returns zero values once it has met damage.
type reader struct {
	rest      string
	isDamaged bool
}

func (r *reader) number() uint64 {
	value, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 || r.isDamaged {
		r.isDamaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *reader) length() int {
	length := r.number()
	if length > uint64(len(r.rest)) {
		r.isDamaged = true
		return 0
	}
	return int(length)
}

func (r *reader) string() string {
	length := r.length()
	text := r.rest[:length]
	r.rest = r.rest[length:]
	return text
}

func (r *reader) dir() *dir {
	d := &dir{}
	d.name = r.string()
	d.sample = r.string()
	d.stamp = r.number()
	flags := r.number()
	d.isVenv = flags&flagVenv != 0
	d.isChecked = flags&flagChecked != 0
	d.hasLinks = flags&flagLinks != 0
	d.subdirs = make([]*dir, r.length())
	for i := range d.subdirs {
		d.subdirs[i] = r.dir()
	}
	return d
}

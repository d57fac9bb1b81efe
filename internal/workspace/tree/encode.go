package tree

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// An encoded tree is its Nodes, each directory before its entries, and then a CRC-32 of those. A Node is its
// numbers as varints, in the order of numbers, then its name and its target or hash, each after its length.

// ErrDamaged is the error for data that Encode did not write.
var ErrDamaged = errors.New("it is damaged")

var types = []Type{File, Directory, Link, Pipe, Other}

// These flags share a number with the position in types.
const (
	flagLeftOut = 8 << iota
	flagClosed
	flagRacy
	flagMadeInside
)

const numberCount = 11

func (n *Node) numbers() [numberCount]uint64 {
	flags := uint64(slices.Index(types, n.Type))
	for i, isSet := range [...]bool{n.LeftOut, n.Closed, n.Racy, n.MadeInside} {
		if isSet {
			flags |= flagLeftOut << i
		}
	}
	return [...]uint64{
		flags, uint64(n.Mode), uint64(n.UID), uint64(n.GID), uint64(n.Size), uint64(n.Modified), uint64(n.Changed),
		n.Device, n.Inode, n.Links, uint64(len(n.Children)),
	}
}

// Encode appends a tree, which may be nil, to data.
func Encode(data []byte, top *Node) []byte {
	start := len(data)
	var add func(n *Node)
	add = func(n *Node) {
		for _, number := range n.numbers() {
			data = binary.AppendUvarint(data, number)
		}
		content := []byte(n.Target)
		if !n.Hash.IsZero() {
			content = n.Hash[:]
		}
		data = append(binary.AppendUvarint(data, uint64(len(n.Name))), n.Name...)
		data = append(binary.AppendUvarint(data, uint64(len(content))), content...)
		for _, child := range n.Children {
			add(child)
		}
	}
	if top != nil {
		add(top)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data[start:]))
}

// Decode reverses Encode.
func Decode(data []byte) (*Node, error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, ErrDamaged
	}
	if end == 0 {
		return nil, nil
	}
	d := &decoder{data: data[:end]}
	top := new(Node)
	if !d.read(top, 0) || len(d.data) > 0 {
		return nil, ErrDamaged
	}
	return top, nil
}

type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) number() uint64 {
	number, size := binary.Uvarint(d.data)
	d.failed = d.failed || size <= 0
	d.data = d.data[max(size, 0):]
	return number
}

func (d *decoder) bytes() (part []byte) {
	size := d.number()
	if size > uint64(len(d.data)) {
		d.failed = true
		return nil
	}
	part, d.data = d.data[:size], d.data[size:]
	return part
}

// read fills in n and all beneath it, and reports whether the data made sense.
func (d *decoder) read(n *Node, depth int) bool {
	var v [numberCount]uint64
	for i := range v {
		v[i] = d.number()
	}
	name, content := d.bytes(), d.bytes()
	flags, count := v[0], v[numberCount-1]
	if d.failed || flags%flagLeftOut >= uint64(len(types)) || count > uint64(len(d.data)) || depth > maxDepth+1 {
		return false
	}
	*n = Node{
		Name: string(name), Type: types[flags%flagLeftOut], Mode: uint32(v[1]), UID: uint32(v[2]), GID: uint32(v[3]),
		Stamp: Stamp{
			Size: int64(v[4]), Modified: int64(v[5]), Changed: int64(v[6]), Device: v[7], Inode: v[8], Links: v[9],
		},
		LeftOut: flags&flagLeftOut != 0, Closed: flags&flagClosed != 0,
		Racy: flags&flagRacy != 0, MadeInside: flags&flagMadeInside != 0,
	}
	if n.Type == Link {
		n.Target = rawtext.String(content)
	} else {
		copy(n.Hash[:], content)
	}
	entries := make([]Node, count)
	n.Children = make([]*Node, count)
	for i := range entries {
		n.Children[i] = &entries[i]
		if !d.read(&entries[i], depth+1) {
			return false
		}
	}
	return true
}

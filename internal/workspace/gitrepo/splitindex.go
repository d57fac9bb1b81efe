package gitrepo

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// joinShared turns a split index into a whole one. link names the shared part, and then has
// bitmaps of the shared entries that are deleted and of those that are replaced.
func (x *Index) joinShared(link []byte, readFile func(name string) ([]byte, error)) error {
	if len(link) < x.hashSize {
		return errDamagedIndex
	}
	hash, bitmaps := link[:x.hashSize], link[x.hashSize:]
	if isZero(hash) {
		return nil
	}
	data, err := readFile(fmt.Sprintf("sharedindex.%x", hash))
	if err != nil {
		return fmt.Errorf("%w: %v", errDamagedIndex, err) //nolint:errorlint // The index itself is not missing.
	}
	shared, _, err := parseIndexFile(data, x.hashSize)
	if err != nil {
		return err
	}
	deleted, bitmaps, err := readBitmap(bitmaps, len(shared.Entries))
	if err != nil {
		return err
	}
	replaced, _, err := readBitmap(bitmaps, len(shared.Entries))
	if err != nil {
		return err
	}
	// The replacements come first, in order and without names. The other entries are additions.
	own := x.Entries
	var kept []Entry
	for i, e := range shared.Entries {
		if replaced[i] {
			if len(own) == 0 || own[0].Name != "" {
				return errDamagedIndex
			}
			own[0].Name = e.Name
			e = own[0]
			own = own[1:]
		}
		if !deleted[i] {
			kept = append(kept, e)
		}
	}
	x.Entries = slices.Concat(own, kept)
	slices.SortStableFunc(x.Entries, compareEntries)
	x.Entries = slices.CompactFunc(x.Entries, func(a, b Entry) bool { return compareEntries(a, b) == 0 })
	return nil
}

func compareEntries(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.flags&stageMask, b.flags&stageMask))
}

// readBitmap returns the first size bits of the EWAH bitmap that data starts with, and what follows it.
// Empty data has no bit set.
func readBitmap(data []byte, size int) (bits []bool, rest []byte, err error) {
	bits = make([]bool, size)
	if len(data) == 0 {
		return bits, nil, nil
	}
	// The number of bits and that of words come before the words, and one more number follows them.
	if len(data) < 12 || uint64(binary.BigEndian.Uint32(data[4:])) > uint64(len(data)-12)/8 {
		return nil, nil, errDamagedIndex
	}
	end := 8 + 8*int(binary.BigEndian.Uint32(data[4:]))
	next := 0
	add := func(word uint64) {
		for bit := 0; bit < 64 && next < size; bit++ {
			bits[next] = word>>bit&1 != 0
			next++
		}
	}
	var literals uint64
	for chunk := range slices.Chunk(data[8:end], 8) {
		word := binary.BigEndian.Uint64(chunk)
		if literals > 0 {
			add(word)
			literals--
			continue
		}
		// This word holds a bit, how many words are full of that bit, and how many literal words follow.
		for run := uint32(word >> 1); run > 0 && next < size; run-- {
			add(-(word & 1))
		}
		literals = word >> 33
	}
	return bits, data[end+4:], nil
}

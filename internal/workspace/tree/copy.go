package tree

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// Copy gives the empty file to the content of from, by reflink if it can. Holes stay holes.
func Copy(to, from *os.File) error {
	if reflink(to, from) {
		return nil
	}
	info, err := from.Stat()
	if err != nil {
		return err
	}
	chunk := make([]byte, min(info.Size(), 256<<10))
	for offset := int64(0); offset < info.Size(); {
		var length int64
		offset, length, err = nextData(from, offset)
		part := chunk
		if length > 0 {
			part = chunk[:min(length, int64(len(chunk)))]
		}
		n := 0
		if err == nil {
			n, err = from.ReadAt(part, offset)
		}
		// Where the system cannot tell, zeros count as a hole.
		if isHole := length == 0 && bytes.Count(chunk[:n], []byte{0}) == n; !isHole {
			if _, err := to.WriteAt(chunk[:n], offset); err != nil {
				return err
			}
		}
		offset += int64(n)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return to.Truncate(info.Size())
}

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
		offset, err = nextData(from, offset)
		n := 0
		if err == nil {
			n, err = from.ReadAt(chunk, offset)
		}
		if isHole := bytes.Count(chunk[:n], []byte{0}) == n; !isHole {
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

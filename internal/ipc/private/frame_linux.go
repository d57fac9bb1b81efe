package private

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// A frame is a header and a body. The header holds the protocol's version and the body's
// length, 32 bits each, and the message's files are attached to it.
const (
	headerSize = 8
	// maxBody is above the largest argv and environment that Linux accepts, once escaped.
	maxBody = 64 << 20
)

func checkSize(size uint64) error {
	if size > maxBody {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxBody)
	}
	return nil
}

func (c *Conn) writeFrame(body []byte, files []*os.File) error {
	if err := checkSize(uint64(len(body))); err != nil {
		return err
	}
	frame := make([]byte, 0, headerSize+len(body))
	frame = binary.BigEndian.AppendUint32(frame, version)
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(body)))
	return c.WriteFiles(append(frame, body...), files)
}

// readFrame returns io.EOF once the other end is gone. The caller closes the files, even after an error.
func (c *Conn) readFrame() (body []byte, files []*os.File, err error) {
	var header [headerSize]byte
	n, files, err := c.ReadFiles(header[:])
	if err != nil {
		return nil, files, err
	}
	if _, err := io.ReadFull(c, header[n:]); err != nil {
		return nil, files, err
	}
	if theirs := binary.BigEndian.Uint32(header[:]); theirs != version {
		return nil, files, fmt.Errorf(
			"the other process speaks protocol %d and this one %d: they are different releases of cordon",
			theirs, version)
	}
	size := binary.BigEndian.Uint32(header[4:])
	if err := checkSize(uint64(size)); err != nil {
		return nil, files, err
	}
	body = make([]byte, size)
	_, err = io.ReadFull(c, body)
	return body, files, err
}

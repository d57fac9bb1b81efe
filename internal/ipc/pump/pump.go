// Package pump copies a command's output from a pipe to a writer. It can tell when all that
// the command wrote has arrived, even though a background process still holds the pipe.
package pump

import (
	"errors"
	"io"
	"os"
)

// A Pump copies from one pipe.
type Pump struct {
	from   *os.File
	to     io.Writer
	copied chan error
}

// Start begins the copying, and returns the pipe's end for the command. The caller closes that.
func Start(to io.Writer) (*Pump, *os.File, error) {
	from, end, err := newPipe()
	if err != nil {
		return nil, nil, err
	}
	p := &Pump{from: from, to: to, copied: make(chan error, 1)}
	go func() {
		err := copyPlainly(to, from)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			from.Close() // After a failed write, the command must not block on a full pipe.
		}
		p.copied <- err
	}()
	return p, end, nil
}

// Drain copies what background processes still write, until the last of them has ended. It closes from.
func Drain(to io.Writer, from *os.File) {
	defer from.Close()
	_ = copyPlainly(to, from) // A terminal always ends with an error, and a writer learns of any other.
}

// copyPlainly keeps io.Copy from splicing, which would hold a file's lock while it waits.
func copyPlainly(to io.Writer, from io.Reader) error {
	_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
	return err
}

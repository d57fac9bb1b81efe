// Package wire carries bytes and open files over a Unix stream socket. The control protocol
// and the private one each put their own framing on it.
package wire

import (
	"fmt"
	"io"
	"os"
)

// ErrUnread is the io.EOF of another end that closed without reading all that it was sent.
var ErrUnread = fmt.Errorf("%w", io.EOF)

// CloseAll closes every file in a list.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

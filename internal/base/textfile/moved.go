package textfile

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// OpenUntrusted has moved.
func OpenUntrusted(path string) (*os.File, error) { return untrusted.Open(path) }

// ReadUntrusted has moved.
func ReadUntrusted(path string) (string, error) { return untrusted.Read(path) }

package outfile

import (
	"fmt"
	"io/fs"
	"os"
)

// safeOpenFlags is empty: making a link on Windows takes a privilege.
const safeOpenFlags = 0

func duplicate(file *os.File) (*os.File, error) {
	return nil, fmt.Errorf("%s: Windows has no such descriptors; name a file", file.Name())
}

// copyOwner leaves a new file what it inherits from its directory.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

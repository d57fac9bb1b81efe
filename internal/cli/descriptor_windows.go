package cli

import "os"

// takeDescriptor opens an inherited handle. Go passes on none that it is not told to.
func takeDescriptor(handle uintptr) (*os.File, error) { return os.NewFile(handle, "control"), nil }

package hostfs

import (
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// querySpelling also resolves junctions and substituted drives.
func querySpelling(path string) (spelled string, known bool) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return "", false
	}
	const anySharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, 0, anySharing, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return "", false
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // Nothing was written.
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	n, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], uint32(len(buffer)), 0)
	if err != nil || int(n) >= len(buffer) {
		return "", false
	}
	spelled = windows.UTF16ToString(buffer)
	if share, isShare := strings.CutPrefix(spelled, `\\?\UNC\`); isShare {
		return `\\` + share, true
	}
	return strings.TrimPrefix(spelled, `\\?\`), true
}

// volumes leaves out the drives that are not ready.
func volumes() (roots []string) {
	// If this fails, only the drives of the workspace and the working directory are readable.
	drives, _ := windows.GetLogicalDrives()
	for i := range 26 {
		if root := string(rune('A'+i)) + `:\`; drives&(1<<i) != 0 {
			if _, err := os.Stat(root); err == nil {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

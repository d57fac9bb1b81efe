package defaults

import "time"

// What is kept for one workspace's undo, unless a policy says otherwise.
const (
	UndoMaxAge  = 14 * 24 * time.Hour
	UndoMaxSize = 4 << 30
)

// RemadeDirs are the names of directories that a tool can make again. No restore point has their content.
var RemadeDirs = []string{
	"node_modules", "__pycache__", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".gradle", ".tox",
	".nox", ".dart_tool", ".zig-cache",
}

// RemadeMarkers are the names of files that say the same of the directory that they are in.
var RemadeMarkers = []string{"CACHEDIR.TAG", "pyvenv.cfg"}

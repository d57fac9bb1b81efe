package control

// A FileOp is a file call. It runs as a command, and so meets every wall that a command meets.
// If it fails, its status is 1, and its standard error holds a FileError.
type FileOp string

// The file calls.
const (
	// FileRead writes a regular file's content to the standard output.
	FileRead FileOp = "read"
	// FileWrite makes its standard input a regular file's content. It makes the directories that lead there.
	FileWrite FileOp = "write"
	// FileList writes a JSON list with a DirEntry for each name in a directory, in order.
	FileList FileOp = "list"
)

// MaxFileSize bounds what one file call reads, writes or lists.
const MaxFileSize = 256 << 20

// A FileError says why a file call failed.
type FileError struct {
	// Errno is the system's number. Every refusal by the sandbox has that of EACCES.
	Errno int    `json:"errno"`
	Error string `json:"error"`
}

// A DirEntry describes a name in a directory. A symbolic link is not followed.
type DirEntry struct {
	Name Text `json:"name"`
	// Type is "file", "dir", "link" or "other".
	Type string `json:"type"`
	// Size is in bytes, and is zero for all but a file.
	Size int64 `json:"size"`
}

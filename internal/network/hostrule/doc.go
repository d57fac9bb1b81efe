// Package hostrule decides which hosts and ports a command may reach, and what it may ask of them. Every
// spelling of a host is brought to one form before it is compared or dialled.
//
// # Paths
//
// The path is sent as it was matched. One with a dot segment or a backslash is refused, and so is a header that
// overrides the method or the path. * does not cover a %2F, but for the one in npm's @scope%2Fname. A denial also
// ignores letter case, doubled slashes, ;parameters and double encoding, since some servers do.
package hostrule

package fdpath

// IsInherited reports whether fd is a standard stream, since Windows numbers no others.
func IsInherited(fd int) bool { return fd <= 2 }

package fdpath

// IsInherited knows the three streams, since Windows numbers no others.
func IsInherited(fd int) bool { return fd <= 2 }

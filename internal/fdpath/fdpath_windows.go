package fdpath

// isInherited knows the three streams, since Windows numbers no others.
func isInherited(fd uintptr) bool { return fd <= 2 }

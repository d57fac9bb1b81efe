//go:build !linux

package hardlink

// Only Linux has named sandboxes, so nothing is watched here, and every call scans.
type watcher struct{}

func (*watcher) start()               {}
func (*watcher) add(string, bool)     {}
func (*watcher) addOnce(string, bool) {}
func (*watcher) addPath(string)       {}
func (*watcher) finish(int)           {}
func (*watcher) isQuiet() bool        { return false }
func (*watcher) close()               {}

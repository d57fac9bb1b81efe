package hostfs

import (
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A Checkout is a directory that has a .git.
type Checkout struct {
	Top string
	// UID owns the .git.
	UID uint32
	// Broken marks a .git directory that is no repository.
	Broken bool
}

// EnclosingCheckout finds the nearest .git at or above dir. It stops at a broken one too,
// or a command could widen the workspace by breaking it.
func EnclosingCheckout(dir string) (Checkout, bool) {
	for ; !paths.IsRoot(dir); dir = filepath.Dir(dir) {
		info, err := os.Lstat(filepath.Join(dir, ".git"))
		if err != nil {
			continue
		}
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
		return Checkout{Top: dir, UID: OwnerOf(info).UID, Broken: info.IsDir() && err != nil}, true
	}
	return Checkout{}, false
}

// IsTooWide reports whether dir may be a workspace only if the user names it: it is the root or
// a home directory, or holds the account's home. A project may hold a HOME of its own.
func (h Host) IsTooWide(dir string) bool {
	if paths.IsRoot(dir) {
		return true
	}
	if home, err := LocateDir(h.Home); err == nil && home.Path == dir {
		return true
	}
	account, err := LocateDir(h.AccountHome)
	return err == nil && paths.Within(account.Path, dir)
}

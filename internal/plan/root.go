package plan

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// standInForOwners lets root work in another user's files, as under sudo or in
// a Docker bind mount, although it has no capabilities inside.
func (r *resolver) standInForOwners() error {
	if r.host.Caller.UID != 0 {
		return nil
	}
	for _, rule := range r.rules.sorted() {
		if rule.Access.hides() || rule.Kept || paths.IsRoot(rule.Path) {
			continue
		}
		info, err := os.Lstat(rule.Path)
		if err != nil {
			continue
		}
		rule.ActAs = r.rules.at(filepath.Dir(rule.Path)).ActAs
		if owner := ownerOf(info); owner.UID != 0 && (rule.Access == Write || rule.Path == r.workspace.path) {
			rule.ActAs = owner
		}
		r.rules[rule.Path] = rule
		if rule.Origin == User || rule.Access == Write || rule.Path == r.workspace.path {
			r.openWayTo(rule.Path)
		}
	}
	return nil
}

// homesOpenToRoot lists other users' homes, if root is to stand in for one.
func (r *resolver) homesOpenToRoot() (homes []string) {
	for path, rule := range r.rules {
		if rule.Access != Write && path != r.workspace.path {
			continue
		}
		if info, err := os.Lstat(path); err == nil && ownerOf(info).UID != 0 {
			if homes == nil {
				homes, _ = filepath.Glob("/home/*")
			}
			if account, err := user.LookupId(fmt.Sprint(ownerOf(info).UID)); err == nil && filepath.IsAbs(account.HomeDir) {
				homes = append(homes, account.HomeDir)
			}
		}
	}
	return homes
}

// openWayTo denies the outermost directory above path that root could not enter
// without capabilities. It was unreadable anyway, and a denied directory lets the
// command through to what is granted beneath it.
func (r *resolver) openWayTo(path string) {
	above := r.rules.at(filepath.Dir(path))
	if above.Access.hides() || above.ActAs != (Owner{}) {
		return
	}
	closed := ""
	for dir := filepath.Dir(path); dir != above.Path; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !canEnter(r.host.Caller, info) {
			closed = dir
		}
	}
	if closed != "" {
		r.rules.add(Rule{Path: closed, Access: Deny, IsDir: true, Reason: "another user's closed folder"})
	}
}

func canEnter(who Owner, dir fs.FileInfo) bool {
	switch owner := ownerOf(dir); {
	case owner.UID == who.UID:
		return dir.Mode()&0o100 != 0
	case owner.GID == who.GID:
		return dir.Mode()&0o010 != 0
	default:
		return dir.Mode()&0o001 != 0
	}
}

// protectKernelFiles lists what /proc holds besides processes. Root owns those
// files, so it needs no capability to write /proc/sys/kernel/core_pattern, or to
// change the mode of /proc/cpuinfo for the whole host.
func (r *resolver) protectKernelFiles() error {
	if r.host.Caller.UID != 0 {
		return nil
	}
	entries, err := os.ReadDir("/proc")
	if err != nil && !isAbsent(err) {
		return fmt.Errorf("list the kernel's files, in order to protect them: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.Type()&fs.ModeSymlink == 0 && (name[0] < '0' || name[0] > '9') {
			r.plan.KernelFiles = append(r.plan.KernelFiles, "/proc/"+name)
		}
	}
	return nil
}

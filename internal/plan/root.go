package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// prepareForRoot makes up for two things that are special about root, which has no capabilities inside.
// It cannot enter other users' files, and yet it owns those of the kernel: it could write
// /proc/sys/kernel/core_pattern, or change the mode of /proc/cpuinfo for the whole host.
func (r *resolver) prepareForRoot() (err error) {
	if r.host.Caller.UID != 0 {
		return nil
	}
	r.actAsOwners()
	if r.plan.KernelFiles, err = hostfs.KernelFiles(); err != nil {
		return fmt.Errorf("list the kernel's files, in order to protect them: %w", err)
	}
	return nil
}

// actAsOwners lets root work in another user's files, as under sudo or in a Docker bind mount.
func (r *resolver) actAsOwners() {
	for _, rule := range r.rules.sorted() {
		if rule.Access.hides() || rule.Kind == KindState || paths.IsRoot(rule.Path) {
			continue
		}
		info, err := os.Lstat(rule.Path)
		if err != nil {
			continue
		}
		rule.ActAs = r.rules.at(filepath.Dir(rule.Path)).ActAs
		if owner := hostfs.OwnerOf(info); owner.UID != 0 && r.isWorkedIn(rule) {
			rule.ActAs = owner
		}
		r.rules[rule.Path] = rule
		if rule.Origin == User || r.isWorkedIn(rule) {
			r.makeReachable(rule.Path)
		}
	}
}

func (r *resolver) isWorkedIn(rule Rule) bool {
	return rule.Access == Write || rule.Path == r.workspace.Path
}

// homesOpenToRoot lists the users' homes, if root is to act as another user.
func (r *resolver) homesOpenToRoot() []string {
	var homes []string
	for path, rule := range r.rules {
		if !r.isWorkedIn(rule) {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil || hostfs.OwnerOf(info).UID == 0 {
			continue
		}
		if homes == nil {
			homes, _ = filepath.Glob("/home/*")
		}
		if home := hostfs.AccountHome(hostfs.OwnerOf(info).UID); home != "" {
			homes = append(homes, home)
		}
	}
	return homes
}

// makeReachable denies the outermost directory above path that root could not enter
// without capabilities. It was unreadable anyway, and a denied directory lets the
// command through to what is granted beneath it.
func (r *resolver) makeReachable(path string) {
	outer := r.rules.at(filepath.Dir(path))
	if outer.Access.hides() || outer.actsAsOwner() {
		return
	}
	closed := ""
	for dir := filepath.Dir(path); dir != outer.Path; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !canEnter(r.host.Caller, info) {
			closed = dir
		}
	}
	if closed != "" {
		r.rules.add(Rule{Path: closed, Access: Deny, IsDir: true, Reason: "another user's closed folder"})
	}
}

func canEnter(user Owner, dir fs.FileInfo) bool {
	switch owner := hostfs.OwnerOf(dir); {
	case owner.UID == user.UID:
		return dir.Mode()&0o100 != 0
	case owner.GID == user.GID:
		return dir.Mode()&0o010 != 0
	default:
		return dir.Mode()&0o001 != 0
	}
}

package denials

import (
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/report"
)

// An operation is a denial only if it would work on the host. What fails there too is an
// ordinary failure, which no flag can fix.

// access returns what the sandbox allows at f.
func (w *watcher) access(f file) plan.Access {
	if _, inKernelDir := plan.KernelDir(f.path); f.path == "" || inKernelDir {
		return plan.Write // No rule applies.
	}
	return w.Access(w.plan, f.path)
}

// hasGuards reports whether mounts, or the supervisor in their place, add to what Landlock can refuse.
func (w *watcher) hasGuards() bool { return w.HasNamespaces || w.plan.HasListener }

func (w *watcher) isParentWritable(f file) bool {
	return w.access(file{path: paths.Parent(f.path)}).Writable()
}

func hostAllows(path string, mode uint32) bool { return unix.Access(path, mode) == nil }

// hostInfo returns nil if the host has nothing at path.
func hostInfo(path string) fs.FileInfo {
	info, _ := os.Lstat(path)
	return info
}

func (w *watcher) checkOpen(arg pathArg, flags uint64) {
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	f := w.locate(arg, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY || flags&unix.O_TRUNC != 0
	access := w.access(f)
	switch {
	case flags&unix.O_PATH != 0:
		w.checkLookup(f)
	case paths.Within(f.path, "/dev") && !paths.Within(f.path, "/dev/shm"):
		w.checkDevice(f, writes)
	case access == plan.Private && f.exists, access > plan.Private:
		// The sandbox allows it.
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		// Programs fall back to a file with a name.
	case flags&unix.O_CREAT != 0 && access == plan.Private:
		// The file is made in the private directory, unless its parent exists only on the host.
		if !w.resolve(unix.AT_FDCWD, paths.Parent(f.path), true).exists {
			w.recordEntryChange(f.path)
		}
	case flags&unix.O_CREAT != 0 && (exclusive || !f.exists && hostInfo(f.path) == nil):
		w.checkCreate(f)
	case writes:
		w.checkWrite(f)
	case access != plan.Read:
		w.checkHiddenRead(f, false)
	}
}

func (w *watcher) checkWrite(f file) {
	if info := hostInfo(f.path); info != nil && !info.IsDir() && hostAllows(f.path, unix.W_OK) {
		w.record(report.Write, f.path, w.grantFlag("--write", f.path)...)
	}
}

// checkHiddenRead takes, with isProbe, a directory in which the program looks for a name that the host lacks too.
func (w *watcher) checkHiddenRead(f file, isProbe bool) {
	info := hostInfo(f.path)
	if info == nil || !hostAllows(f.path, unix.R_OK) {
		return
	}
	// Landlock lets a directory be listed, unless the user denied it.
	if !w.HasNamespaces && info.IsDir() && w.plan.Rules.At(f.path).Origin != plan.User {
		return
	}
	// So does a closed directory that leads to something open.
	if info.IsDir() && f.exists && w.plan.Rules.At(f.path).Closes() && w.plan.LeadsFurther(f.path) {
		return
	}
	if info.IsDir() && w.isOnWayDown(f.path) {
		return
	}
	if onlyProbed, isKnown := w.probed[f.path]; info.IsDir() && len(w.probed) < maxBound {
		w.probed[f.path] = isProbe && (onlyProbed || !isKnown)
	}
	w.record(report.Read, f.path, w.grantFlag("--read", f.path)...)
}

// checkLookup is for a program that looks at a file before it opens that, and gives up if it cannot.
func (w *watcher) checkLookup(f file) {
	if f.exists || f.path == "" || w.plan.Rules.At(f.path).Kind != plan.KindClosed {
		return
	}
	if hostInfo(f.path) != nil {
		w.checkHiddenRead(f, false)
		return
	}
	switch _, isGit := w.gitSubcommand(); {
	case isGit && gitrepo.IsGitDir(paths.Parent(f.path)):
		w.checkHiddenRead(file{path: paths.Parent(f.path)}, false)
	case isGit:
		// It tries several names for a repository, and makes a new one whatever it finds.
	case w.isDestination(f.path):
		w.recordEntryChange(f.path)
	default:
		// A new file's directory is what the program would need.
		w.checkHiddenRead(w.resolve(unix.AT_FDCWD, paths.Parent(f.path), true), true)
	}
}

func (w *watcher) checkDevice(f file, writes bool) {
	op, mode := report.Read, uint32(unix.R_OK)
	if writes {
		op, mode = report.Write, unix.W_OK
	}
	device := f.path // This is what --device would have to name.
	if f.path == "/dev/ptmx" || paths.Within(f.path, plan.Terminals) {
		device = plan.Terminals
	}
	mounted := w.HasNamespaces && f.exists || w.hasGuards() && device == plan.Terminals
	if mounted || slices.Contains(defaults.StandardDevices, f.path) || w.plan.Rules.At(device).Kind == plan.KindDevice {
		return
	}
	// Without mounts, a command's own terminal cannot be told from the others.
	if device != f.path && f.path != "/dev/ptmx" {
		return
	}
	if info := hostInfo(f.path); info != nil && info.Mode()&fs.ModeDevice != 0 && hostAllows(f.path, mode) {
		w.record(op, f.path, "--device", device)
	}
}

func (w *watcher) checkCreate(f file) {
	if !w.access(f).Writable() && !f.exists && hostInfo(f.path) == nil {
		w.recordEntryChange(f.path)
	}
}

// recordEntryChange records that a name cannot be added to its directory, or taken from it.
func (w *watcher) recordEntryChange(path string) {
	dir := paths.Parent(path)
	if info := hostInfo(dir); info != nil && info.IsDir() && hostAllows(dir, unix.W_OK|unix.X_OK) {
		w.record(report.Write, path, w.grantFlag("--write", dir)...)
	}
}

// checkUnlink ignores a directory that is not empty, which could not be removed on the host either.
// git tries to remove each parent of a file that it deletes.
func (w *watcher) checkUnlink(f file) {
	if w.isFixed(f.path) && hasEntries(f.path) {
		return
	}
	w.checkRemove(f)
}

func hasEntries(path string) bool {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

func (w *watcher) checkRemove(f file) {
	if f.path == "" || paths.IsRoot(f.path) {
		return
	}
	writable := w.isParentWritable(f)
	switch {
	case !writable && hostInfo(f.path) != nil:
		w.recordEntryChange(f.path)
	case writable && f.exists && w.isFixed(f.path):
		w.record(report.Write, f.path, w.unguardFlag(f.path)...)
	}
}

func (w *watcher) checkRename(from, to file) {
	if !from.exists || to.path == "" || paths.IsRoot(to.path) {
		return
	}
	w.checkRemove(from)
	switch {
	case !w.isParentWritable(to):
		w.recordEntryChange(to.path)
	case !to.exists || !w.isFixed(to.path):
	case !w.plan.Rules.InWritable(to.path):
		// Outside a writable directory, a file that --write names still cannot be replaced.
		w.record(report.Write, to.path)
	case !w.access(to).Writable():
		w.record(report.Write, to.path, w.grantFlag("--write", to.path)...)
	}
}

// checkMetadata is for a change of mode, owner, times or attributes, which Landlock does not cover.
func (w *watcher) checkMetadata(f file) {
	if !w.hasGuards() || w.access(f).Writable() {
		return
	}
	info := hostInfo(f.path)
	if info == nil {
		return
	}
	if caller := w.plan.Caller.UID; caller != 0 && info.Sys().(*syscall.Stat_t).Uid != caller {
		return
	}
	target := f.path
	if info.Mode()&fs.ModeSymlink != 0 {
		target = paths.Parent(f.path)
	}
	w.record(report.Write, f.path, w.grantFlag("--write", target)...)
}

// isFixed reports whether a mount keeps a path in a writable directory from being removed or replaced:
// it is a restriction's mount point, or a pinned directory above one.
func (w *watcher) isFixed(path string) bool {
	rule := w.plan.Rules.At(path)
	_, pinned := slices.BinarySearch(w.plan.Pins, path)
	inWritable := w.plan.Rules.InWritable(path) || w.plan.Rules.At(paths.Parent(path)).Access == plan.OwnHome
	return w.hasGuards() && (pinned || rule.Path == path && !rule.Access.Writable() && inWritable)
}

// grantFlag returns the flag and the path, or nil if passing them would not lift the denial.
func (w *watcher) grantFlag(flag, path string) []string {
	rule := w.plan.Rules.At(path)
	stricter := rule.Access == plan.Deny || rule.Access == plan.Read && flag == "--write" && !w.plan.OpensClosed(path)
	switch {
	case rule.Path == path && rule.Origin == plan.User && stricter, w.plan.IsTooWide(path):
		return nil
	case !w.hasGuards() && flag == "--write" && w.containsHidden(path):
		return nil // Landlock could no longer hide them, and the run would be refused.
	case w.plan.State != "" && paths.Within(path, string(w.plan.State)):
		return nil
	default:
		return []string{flag, path}
	}
}

// containsHidden reports whether something that must stay hidden lies beneath dir.
func (w *watcher) containsHidden(dir string) bool {
	return slices.ContainsFunc(w.plan.Rules, func(rule plan.Rule) bool {
		required := rule.Required || rule.Origin == plan.User
		return rule.Path != dir && paths.Within(rule.Path, dir) && rule.Hides() && required
	})
}

// unguardFlag returns the flag that lets a fixed path be removed, or nil if more than guards fix it.
func (w *watcher) unguardFlag(path string) []string {
	if !w.plan.Rules.InWritable(path) {
		return nil
	}
	for _, rule := range w.plan.Rules {
		isGuard := rule.Origin == plan.Default && !rule.Hides() && !rule.HasText()
		if paths.Within(rule.Path, path) && !rule.Access.Writable() && !isGuard {
			return nil
		}
	}
	// A git directory's guards come and go together.
	for _, gitDir := range slices.Backward(w.plan.Watch.GitDirs) {
		if paths.Within(path, gitDir) {
			return []string{"--unguard", gitDir}
		}
	}
	return []string{"--unguard", path}
}

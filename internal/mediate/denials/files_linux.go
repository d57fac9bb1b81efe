package denials

import (
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// An act is a denial only if it would work on the host. What fails there too is an
// ordinary failure, which no flag mends.

// everyDevice lists those that each sandbox has.
var everyDevice = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// access returns what the walls allow at f.
func (w *watcher) access(f file) plan.Access {
	if _, isKernels := plan.KernelDir(f.path); f.path == "" || isKernels {
		return plan.Write // no rule applies
	}
	return w.Access(w.plan, f.path)
}

func hostAllows(path string, mode uint32) bool { return unix.Access(path, mode) == nil }

func onHost(path string) fs.FileInfo {
	info, _ := os.Lstat(path) // nil says that it is absent
	return info
}

func (w *watcher) open(at place, flags uint64) {
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	f := w.locate(at, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY || flags&unix.O_TRUNC != 0
	switch access := w.access(f); {
	case paths.Within(f.path, "/dev") && !paths.Within(f.path, "/dev/shm"):
		w.openDevice(f, writes)
	case flags&unix.O_PATH != 0, access == plan.Private && f.exists, access > plan.Private:
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		// Programs fall back to a file with a name.
	case flags&unix.O_CREAT != 0 && access == plan.Private:
		// It is made inside, unless only the host has its directory.
		if dir := paths.Parent(f.path); !w.resolve(unix.AT_FDCWD, dir, true).exists {
			w.changeEntry(f.path)
		}
	case flags&unix.O_CREAT != 0 && (exclusive || !f.exists && onHost(f.path) == nil):
		w.create(f)
	case writes:
		if info := onHost(f.path); info != nil && !info.IsDir() && hostAllows(f.path, unix.W_OK) {
			w.deny(report.Write, f.path, w.grant("--write", f.path)...)
		}
	case access != plan.Read:
		w.readHidden(f)
	}
}

func (w *watcher) readHidden(f file) {
	rule, info := w.plan.Rules.At(f.path), onHost(f.path)
	// Landlock lets a directory be listed, unless the user denied it.
	if info == nil || !hostAllows(f.path, unix.R_OK) || !w.HasNamespaces && info.IsDir() && rule.Origin != plan.User {
		return
	}
	w.deny(report.Read, f.path, w.grant("--read", f.path)...)
}

func (w *watcher) openDevice(f file, writes bool) {
	op, mode, flag := report.Read, uint32(unix.R_OK), f.path
	if writes {
		op, mode = report.Write, unix.W_OK
	}
	if f.path == "/dev/ptmx" || paths.Within(f.path, plan.Terminals) {
		flag = plan.Terminals
	}
	if w.HasNamespaces && (f.exists || flag == plan.Terminals) || slices.Contains(everyDevice, f.path) || w.plan.Rules.At(flag).Device {
		return
	}
	// Without mounts, a command's own terminal cannot be told from the others.
	if info := onHost(f.path); info != nil && info.Mode()&fs.ModeDevice != 0 && hostAllows(f.path, mode) && (flag == f.path || f.path == "/dev/ptmx") {
		w.deny(op, f.path, "--device", flag)
	}
}

func (w *watcher) create(f file) {
	if !w.access(f).Writable() && !f.exists && onHost(f.path) == nil {
		w.changeEntry(f.path)
	}
}

// changeEntry records that a name cannot be added to its directory, or taken from it.
func (w *watcher) changeEntry(path string) {
	dir := paths.Parent(path)
	if info := onHost(dir); info != nil && info.IsDir() && hostAllows(dir, unix.W_OK|unix.X_OK) {
		w.deny(report.Write, path, w.grant("--write", dir)...)
	}
}

// unlink passes over a directory that has something in it. git, for one, tries to prune each parent of a file that it removes.
func (w *watcher) unlink(f file) {
	if w.isHeld(f.path) {
		if dir, err := os.OpenFile(f.path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err == nil {
			defer dir.Close()
			if names, _ := dir.Readdirnames(1); len(names) > 0 {
				return
			}
		}
	}
	w.remove(f)
}

func (w *watcher) remove(f file) {
	if f.path == "" || paths.IsRoot(f.path) {
		return
	}
	switch writable := w.access(file{path: paths.Parent(f.path)}).Writable(); {
	case !writable && onHost(f.path) != nil:
		w.changeEntry(f.path)
	case writable && f.exists && w.isHeld(f.path):
		w.deny(report.Write, f.path, w.release(f.path)...)
	}
}

func (w *watcher) rename(from, to file) {
	if !from.exists || to.path == "" || paths.IsRoot(to.path) {
		return
	}
	w.remove(from)
	switch {
	case !w.access(file{path: paths.Parent(to.path)}).Writable():
		w.changeEntry(to.path)
	case to.exists && w.isHeld(to.path) && !w.access(to).Writable():
		w.deny(report.Write, to.path, w.grant("--write", to.path)...)
	}
}

// alter is for a change of mode, owner, times or attributes, which Landlock does not cover.
func (w *watcher) alter(f file) {
	if !w.HasNamespaces || w.access(f).Writable() {
		return
	}
	if info := onHost(f.path); info != nil && (w.plan.Caller.UID == 0 || info.Sys().(*syscall.Stat_t).Uid == w.plan.Caller.UID) {
		target := f.path
		if info.Mode()&fs.ModeSymlink != 0 {
			target = paths.Parent(f.path)
		}
		w.deny(report.Write, f.path, w.grant("--write", target)...)
	}
}

// isHeld reports whether a path in a writable directory is a restriction's mount point, or leads to one.
func (w *watcher) isHeld(path string) bool {
	rule := w.plan.Rules.At(path)
	_, pinned := slices.BinarySearch(w.plan.Pins, path)
	return w.HasNamespaces && (pinned || rule.Path == path && !rule.Access.Writable() && w.plan.Rules.InWritable(path))
}

// grant returns the flag for a path, or nothing where it would not prevail.
func (w *watcher) grant(flag, path string) []string {
	rule := w.plan.Rules.At(path)
	stricter := rule.Access == plan.Deny || rule.Access == plan.Read && flag == "--write"
	switch {
	case rule.Path == path && rule.Origin == plan.User && stricter:
		return nil
	case !w.HasNamespaces && flag == "--write" && w.holdsSecrets(path):
		return nil // Landlock could no longer hide them, and the run would be refused
	case w.plan.State != "" && paths.Within(path, string(w.plan.State)):
		return nil
	default:
		return []string{flag, path}
	}
}

func (w *watcher) holdsSecrets(dir string) bool {
	return slices.ContainsFunc(w.plan.Rules, func(rule plan.Rule) bool {
		return rule.Path != dir && paths.Within(rule.Path, dir) && rule.Hides() && (rule.Vital || rule.Origin == plan.User)
	})
}

// release returns the flag that lets a held path be removed, if only guards hold it.
func (w *watcher) release(path string) []string {
	for _, rule := range w.plan.Rules {
		if paths.Within(rule.Path, path) && !rule.Access.Writable() && (rule.Origin == plan.User || rule.Hides()) {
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

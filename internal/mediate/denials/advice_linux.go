package denials

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/report"
)

// A program gives up at its first denial. The methods in this file work out what it would need next.

// These are the subcommands of git that change a checkout's files, and those that change only its git directory.
var (
	gitChangesFiles = strings.Fields("am apply checkout cherry-pick clean merge mv pull rebase reset restore " +
		"revert rm stash switch")
	gitChangesRepository = strings.Fields("add commit fetch gc receive-pack repack update-ref")
)

// complete returns the flags for all of the job that a denial at target interrupts. allow lifts just that denial.
func (w *watcher) complete(target string, allow []string) []string {
	if len(allow) != 2 || allow[0] != "--read" && allow[0] != "--write" || w.plan.Rules.InWritable(target) {
		return allow
	}
	flags := w.repositoryFlags(target, allow[0] == "--write")
	if flags == nil && allow[0] == "--write" {
		flags = w.globalPackageFlags(target)
	}
	for flag := range slices.Chunk(flags, 2) {
		if w.grantFlag(flag[0], filepath.Clean(flag[1])) == nil {
			return allow
		}
	}
	if flags == nil {
		return allow
	}
	return flags
}

// repositoryFlags takes a git repository for one thing. It returns nil if target is no part of one to the caller.
func (w *watcher) repositoryFlags(target string, writes bool) []string {
	gitDir, top := w.repositoryAround(target)
	inGitDir := paths.Within(target, gitDir)
	subcommand, isGit := w.gitSubcommand()
	cwd, _ := os.Readlink(w.call.ProcPath("cwd")) // Without it, the process is in no checkout.
	worksInTop := top != "" && (paths.Within(cwd, top) || target == top && w.call.Name == "chdir") &&
		!strings.HasSuffix(subcommand, "-pack")
	switch {
	case gitDir == "", writes && (paths.Within(target, gitDir+"/hooks") || target == gitDir+"/config"):
		return nil // A guard is lifted only by its own name.
	case !isGit && !(writes && inGitDir), !inGitDir && !worksInTop && target != top:
		return nil
	case worksInTop && (slices.Contains(gitChangesFiles, subcommand) || writes && !inGitDir):
		return []string{"--write", top}
	}
	var flags []string
	if worksInTop && w.plan.Rules.At(top).Hides() {
		flags = []string{"--read", top}
	}
	switch {
	// With a checkout's name, `git fetch` reads another repository, and writes its own.
	case writes, subcommand == "receive-pack", (worksInTop || cwd == gitDir) && slices.Contains(gitChangesRepository, subcommand):
		return append(flags, "--write", gitDir)
	case flags == nil:
		return []string{"--read", gitDir}
	default:
		return flags
	}
}

// repositoryAround returns the nearest one that holds path. top is empty for a bare one.
func (w *watcher) repositoryAround(path string) (gitDir, top string) {
	for dir := path; !w.plan.IsTooWide(dir); dir = paths.Parent(dir) {
		switch {
		case gitrepo.IsGitDir(dir) && filepath.Base(dir) == ".git":
			return dir, paths.Parent(dir)
		case gitrepo.IsGitDir(dir):
			return dir, ""
		case gitrepo.IsGitDir(dir + "/.git"):
			return dir + "/.git", dir
		}
	}
	return "", ""
}

// gitSubcommand returns that of the calling process, if it is git.
func (w *watcher) gitSubcommand() (name string, isGit bool) {
	args := w.args()
	if name, isGit := strings.CutPrefix(filepath.Base(args[0]), "git-"); isGit || name != "git" {
		return name, isGit
	}
	for i := 1; i < len(args); i++ {
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree"}, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i], true
		}
	}
	return "", true
}

// globalPackageFlags is for `npm install -g`, which renames a package's directory, and links its programs.
func (w *watcher) globalPackageFlags(target string) []string {
	const packages = "/lib/node_modules"
	prefix, _, found := strings.Cut(target+"/", packages+"/")
	if !found && filepath.Base(target) == "lib" && strings.HasPrefix(w.program(), "npm") {
		prefix, found = paths.Parent(target), true
	}
	if !found {
		return nil
	}
	flags := []string{"--write", asDir(prefix + packages)}
	if w.plan.Rules.At(prefix+"/bin").Access != plan.Write {
		flags = append(flags, "--write", asDir(prefix+"/bin"))
	}
	return flags
}

// asDir returns the value of --write for a directory that may have to be made.
func asDir(path string) string {
	if hostInfo(path) == nil {
		return path + "/"
	}
	return path
}

// checkMkdir offers the new directory alone, which cordon makes beforehand.
func (w *watcher) checkMkdir(f file, mode uint64) {
	w.lastMkdir = step{pid: w.call.PID, path: f.path}
	if w.access(f).Writable() || f.exists || hostInfo(f.path) != nil {
		return
	}
	isNamed := slices.ContainsFunc(w.args(), func(arg string) bool { return strings.Contains(arg, filepath.Base(f.path)) })
	// A temporary directory has another name the next time, a lock must be removed, and cp would copy into it.
	needsParent := mode&0o777 == 0o700 && !isNamed || strings.HasSuffix(f.path, ".lock") ||
		w.program() == "cp" || w.program() == "mv" || w.plan.Rules.InWritable(f.path)
	if needsParent {
		w.recordEntryChange(f.path)
	} else {
		w.recordNewDir(f.path)
	}
}

func (w *watcher) recordNewDir(path string) {
	parent := paths.Parent(path)
	if info := hostInfo(parent); info == nil || !info.IsDir() || !hostAllows(parent, unix.W_OK|unix.X_OK) {
		return
	}
	if w.grantFlag("--write", path) == nil {
		w.record(report.Write, path)
	} else {
		w.record(report.Write, path, "--write", path+"/")
	}
}

// A step is a path that a thread has named.
type step struct {
	pid  int
	path string
}

// checkWayDown is for a program that makes each directory of a path, as `mkdir -p` does, and has come to one that
// exists and is closed. It records what the rest of the path needs, and reports whether it has found that.
func (w *watcher) checkWayDown(closed string) bool {
	if w.lastMkdir != (step{pid: w.call.PID, path: closed}) {
		return false
	}
	for _, arg := range w.args()[1:] {
		// The program may have changed its directory, so only what follows the closed one's name counts.
		_, rest, found := strings.Cut("/"+filepath.Clean(arg), "/"+filepath.Base(closed)+"/")
		path := closed
		for name := range strings.SplitSeq(rest, "/") {
			if path = filepath.Join(path, name); !found || hostInfo(path) != nil {
				continue
			}
			if path == filepath.Join(closed, rest) && w.program() == "install" && !slices.Contains(w.args(), "-d") {
				w.recordEntryChange(path)
			} else {
				w.recordNewDir(path)
			}
			return true
		}
	}
	return false
}

// retractProbes takes back the denials of looks for a missing name, once it is clear that the program meant to
// make something there.
func (w *watcher) retractProbes(written string) {
	for dir := paths.Parent(written); !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if w.probed[dir] {
			delete(w.probed, dir)
			w.recorder.Retract(w.mark(), report.Read, dir)
		}
	}
}

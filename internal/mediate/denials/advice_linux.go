package denials

import (
	"cmp"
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
	gitChangesRepository = strings.Fields("add commit fetch gc repack update-ref")
)

// complete returns the flags for all of the job that a denial at target interrupts. allow lifts just that denial.
func (w *watcher) complete(target string, allow []string) []string {
	if filepath.IsAbs(target) && w.needsGPGAgent(target) {
		return []string{"--allow-gpg-agent"}
	}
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

// needsGPGAgent reports whether gpg is after its own folder or its agent. A grant of those would open the keys.
func (w *watcher) needsGPGAgent(target string) bool {
	home := cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(w.plan.Home, ".gnupg"))
	isGnuPGs := paths.Within(target, home) || filepath.Base(target) == "S.gpg-agent"
	return isGnuPGs && len(w.plan.GPGHome) == 0 && strings.HasPrefix(w.program(), "gpg")
}

// repositoryFlags takes a git repository for one thing. It returns nil if target is no part of one to the caller.
func (w *watcher) repositoryFlags(target string, writes bool) []string {
	gitDir, top := w.repositoryAround(target)
	subcommand, isGit := w.gitSubcommand()
	inGitDir := paths.Within(target, gitDir)
	switch {
	case gitDir == "", writes && (paths.Within(target, gitDir+"/hooks") || target == gitDir+"/config"):
		return nil // A guard is lifted only by its own name.
	case isGit && top != "" && !strings.HasSuffix(subcommand, "-pack") && w.worksIn(top, target):
		return w.checkoutFlags(top, subcommand, writes, inGitDir)
	case writes && inGitDir:
		return []string{"--write", gitDir}
	case !isGit || !inGitDir && target != top:
		return nil
	case subcommand == "push" || subcommand == "receive-pack":
		return []string{"--write", gitDir}
	default:
		return []string{"--read", gitDir}
	}
}

// worksIn reports whether the calling process is in dir, or is about to go to target, which lies there.
func (w *watcher) worksIn(dir, target string) bool {
	cwd, _ := os.Readlink(w.call.ProcPath("cwd")) // Without it, the process is in no checkout.
	return paths.Within(cwd, dir) || w.call.Name == "chdir" && paths.Within(target, dir)
}

// checkoutFlags is for git at work in a checkout, and not on it from another.
func (w *watcher) checkoutFlags(top, subcommand string, writes, inGitDir bool) (flags []string) {
	if slices.Contains(gitChangesFiles, subcommand) || writes && !inGitDir {
		return []string{"--write", top}
	}
	if w.plan.Rules.At(top).Hides() {
		flags = []string{"--read", top}
	}
	if writes || slices.Contains(gitChangesRepository, subcommand) {
		flags = append(flags, "--write", top+"/.git")
	}
	return flags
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
	switch name, isDashed := strings.CutPrefix(filepath.Base(args[0]), "git-"); {
	case isDashed:
		return name, true
	case name != "git":
		return "", false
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
	if w.access(f).Writable() || f.exists || hostInfo(f.path) != nil {
		return
	}
	isNamed := strings.Contains(strings.Join(w.args(), "/"), filepath.Base(f.path))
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

// isDestination reports whether path is what the calling program is to make, by its last argument.
func (w *watcher) isDestination(path string) bool {
	args := w.args()
	return slices.Contains([]string{"cp", "mv", "ln", "install"}, w.program()) &&
		filepath.Base(args[len(args)-1]) == filepath.Base(path)
}

// isOnWayDown is for a program that makes each directory of a path, as `mkdir -p` does, and has come to one that
// exists and is closed. It records what the rest of the path needs, and reports whether it has found that.
func (w *watcher) isOnWayDown(closed string) bool {
	subcommand, _ := w.gitSubcommand()
	if !slices.Contains([]string{"mkdir", "install", "init", "clone", "worktree"}, cmp.Or(subcommand, w.program())) {
		return false
	}
	// Such a program changes its directory, and cuts its argument at the slash that it has come to.
	args := w.args()
	for i := len(args) - 1; i > 0; i-- {
		_, rest, found := strings.Cut("/"+filepath.Clean(args[i])+"/", "/"+filepath.Base(closed)+"/")
		if found && rest == "" && i+1 < len(args) && subcommand == "" {
			rest = args[i+1]
		}
		path := closed
		for name := range strings.FieldsFuncSeq(rest, isSlash) {
			if path = filepath.Join(path, name); hostInfo(path) != nil {
				continue
			}
			if w.isDestination(path) && !slices.Contains(args, "-d") {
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

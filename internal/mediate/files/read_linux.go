package files

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Landlock cannot hide one file in a directory, and let new programs beside it be executed. So where a writable
// directory holds a hidden file, Landlock lets it be read, and no open for reading continues.

func isStandardDevice(path string) bool { return slices.Contains(defaults.StandardDevices, path) }

// publicEntries are those of a process in /proc that the kernel shows to any other, and that show no more
// for being opened by the supervisor.
var publicEntries = []string{
	"", "cmdline", "comm", "stat", "statm", "status", "cgroup", "limits", "loginuid", "sessionid", "mounts",
	"mountinfo", "net", "oom_score", "oom_score_adj", "schedstat", "uid_map", "gid_map", "wchan", "children",
}

func (r *request) openToRead(arg pathArg, how lookup, flags int) notify.Answer {
	if r.Landlock == nil || flags&unix.O_DIRECTORY != 0 {
		return notify.Continue()
	}
	if !r.hides() && !r.mayNeedHelp(arg, how) {
		return notify.Continue()
	}
	p, err := r.locate(arg, how)
	switch {
	case err == nil:
		return r.read(p, flags)
	case r.hides():
		return notify.Result(err)
	default:
		return notify.Continue()
	}
}

// mayNeedHelp reports whether an open for reading may lead to a draft, to an alias, to a late grant, or to a file
// that the host has replaced. It spares most calls the search for their file.
func (r *request) mayNeedHelp(arg pathArg, how lookup) bool {
	switch {
	case how == noFollow && r.Landlock.Temp.hasAliases():
		return true
	case !r.Landlock.TrapsReads:
		return false
	case r.Layer != nil && !r.Layer.IsEmpty(), r.rules.hasLate:
		return true
	case len(r.rules.shownNames) == 0:
		return false
	}
	path, err := r.call.ReadString(r.arg(arg.path))
	return err == nil && r.rules.shownNames[filepath.Base(path)]
}

func (r *request) read(p *place, flags int) notify.Answer {
	if r.Landlock == nil {
		return notify.Continue()
	}
	if r.Landlock.TrapsReads && p.is(unix.S_IFREG) {
		text, isOther, err := r.otherContent(p)
		if err != nil {
			return notify.Result(err)
		}
		if isOther {
			return r.answerWithText(p, text, flags)
		}
	}
	switch rule := r.rules.plan.Rules.At(p.path); {
	case !r.hides() && p.alias == "" && !rule.Late && !r.rules.plan.ShowsFile(rule):
		return notify.Continue()
	case !p.exists:
		return notify.Result(unix.ENOENT)
	case r.Landlock.isTerminal(p.path) && !r.Landlock.isInput(p), p.path == "/dev/tty":
		return r.openTerminal(p, flags)
	case !r.mayRead(p):
		return r.refuse()
	default:
		return r.answerOpen(p, flags, 0)
	}
}

// isAnonymous reports whether a process of the sandbox has a file open that lies in no directory.
func isAnonymous(p *place) bool {
	return p.viaDescriptor && (p.path == "" || p.stat.Nlink == 0 && strings.HasPrefix(p.path, "/memfd:"))
}

// mayRead allows what the sandbox's Landlock rules do, but for what is hidden in a writable directory.
func (r *request) mayRead(p *place) bool {
	isOwn := func(rule plan.Rule) bool { return paths.Within(p.path, rule.Path) }
	if isAnonymous(p) || r.Landlock.isInput(p) || slices.ContainsFunc(r.Landlock.Own, isOwn) {
		return true
	}
	rule := r.rules.plan.Rules.At(p.path)
	if p.is(unix.S_IFDIR) {
		// A handle keeps a file from taking the directory's place.
		_, err := r.pin(p)
		return err == nil && p.is(unix.S_IFDIR) && (rule.Access != plan.Deny || rule.Origin != plan.User)
	}
	if pid, name, inProcess := processIn(p.path); inProcess {
		mayTrace := name != "mem" || pid == r.processID() || r.rules.plan.AllowPtrace
		return slices.Contains(publicEntries, name) || mayTrace && r.isOfSandbox(p.path)
	}
	if dir, _ := plan.KernelDir(p.path); dir == "/dev" {
		return isStandardDevice(p.path) || rule.Kind == plan.KindDevice
	}
	return p.path != "" && (r.zoneOf(p.path).isWritable() || !rule.Hides())
}

// execute refuses a hidden program. Landlock cannot, so a second thread that swaps the path can still run one.
func (r *request) execute(arg pathArg, how lookup) notify.Answer {
	if !r.hides() {
		return notify.Continue()
	}
	if p, err := r.locate(arg, how); err == nil && p.exists && !r.mayRead(p) {
		return r.refuse()
	}
	return notify.Continue()
}

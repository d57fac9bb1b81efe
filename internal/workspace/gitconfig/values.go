package gitconfig

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// A valueCheck reports whether a setting's value is inert.
type valueCheck func(*judge, Setting) bool

// These match the URLs that git serves itself. Users and hosts are plain words, since ssh may hand
// them to a shell. The group is the host.
var (
	webURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:https?|ftps?|git)://(?:[^/@]*@)?` + hostPattern + `(?::\d*)?(?:/|$)`)
	})
	sshURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:ssh|git\+ssh|ssh\+git)://` + userPattern + hostPattern + `(?::\d*)?/`)
	})
	shortSSHURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + userPattern + hostPattern + `:[^-:]`)
	})
)

const (
	userPattern = `(?:\w[\w.+@-]*@)?`
	hostPattern = `(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])`
)

func oneOf(values ...string) valueCheck {
	return func(_ *judge, s Setting) bool { return slices.Contains(values, s.Value) }
}

// isNewFormat refuses a value with a colon, by which git stores references in another folder.
func isNewFormat(j *judge, s Setting) bool { return j.IsNew && !strings.Contains(s.Value, ":") }

func isNoOption(_ *judge, s Setting) bool { return !strings.HasPrefix(s.Value, "-") }

func isFormatVersion(j *judge, s Setting) bool { return s.Value == "1" || s.Value == "0" && j.IsNew }

// isNewOrInherited lets git move a setting from config to config.worktree.
func isNewOrInherited(j *judge, s Setting) bool {
	return j.IsNew || slices.Contains(j.inherited.values(s.Key), s.Value)
}

// namesPushDestination accepts a place to which the user, or a branch's tracking, already sends pushes.
func namesPushDestination(j *judge, s Setting) bool {
	earlier := j.initial
	if j.Initial == "" {
		earlier = j.current
	}
	isOld := s.Value == "." || earlier.hasRemote(s.Value) || j.inherited.hasRemote(s.Value)
	isTracked := slices.Contains(j.result.values(Key(s.Key.group()+"remote")), s.Value)
	return (j.IsNew || isOld || isTracked) && j.isDestination(s.Value)
}

// isWorkTree accepts a writable folder that holds no git directory and lies in none. Git's checkouts
// on the host would write there.
func isWorkTree(j *judge, s Setting) bool {
	if slices.Contains(j.inherited.values(s.Key), s.Value) {
		return true
	}
	path := filepath.Clean(paths.Anchor(s.Value, j.GitDir))
	if climbsBack(s.Value) || !filepath.IsAbs(path) {
		return false
	}
	isGitDir := func(name string) bool { return strings.EqualFold(name, ".git") }
	return path == j.Top && j.IsNew ||
		slices.Contains(components(j.GitDir), "modules") && j.isWritable(path) &&
			!paths.Within(j.GitDir, path) && !paths.Within(path, j.GitDir) &&
			!slices.ContainsFunc(components(path), isGitDir)
}

func namesDestination(j *judge, s Setting) bool { return j.isDestination(s.Value) }

// isDestination reports whether a word that git takes for a remote, or else for a URL, is inert.
func (j *judge) isDestination(word string) bool {
	return word == "." || j.result.hasRemote(word) || j.inherited.hasRemote(word) || j.isURL(word, false)
}

// isSource accepts the URL of a remote or a submodule.
//
// A new repository may also name a writable folder, so that a clone of the workspace or of a repository
// in it works. A fetch runs nothing that the source names, and a push from a clone that the run made is
// a deliberate act. But git fetches from a promisor unasked.
func isSource(j *judge, s Setting) bool {
	isPromised := func(it item) bool {
		return strings.HasSuffix(string(it.Key), ".promisor") || it.Key == "extensions.partialclone" ||
			strings.HasSuffix(string(it.Key), ".partialclonefilter")
	}
	return j.isURL(s.Value, j.IsNew && !slices.ContainsFunc(slices.Concat(j.inherited, j.result), isPromised))
}

// isOfPromisor accepts a setting that lets git fetch from its remote unasked.
func isOfPromisor(j *judge, s Setting) bool {
	_, remote, _ := s.Key.Split()
	if remote == "" {
		remote = s.Value
	}
	urls := slices.Concat(j.inherited, j.result).values(remoteKey(remote, "url"))
	return j.isDestination(remote) && !slices.ContainsFunc(urls, func(url string) bool { return !j.isURL(url, false) })
}

// isURL judges a URL as it stands, and as each of the user's insteadOf rules would rewrite it.
func (j *judge) isURL(url string, mayBeWritable bool) bool {
	for _, s := range slices.Concat(j.inherited, j.current).settings() {
		section, replacement, name := s.Key.Split()
		rest, matches := strings.CutPrefix(url, s.Value)
		if matches && section == "url" && strings.HasSuffix(name, "insteadof") &&
			!j.isPlainURL(replacement+rest, mayBeWritable) {
			return false
		}
	}
	return j.isPlainURL(url, mayBeWritable)
}

func (j *judge) isPlainURL(url string, mayBeWritable bool) bool {
	if strings.ContainsFunc(url, unicode.IsControl) {
		return false
	}
	if path, isFile := strings.CutPrefix(url, "file://"); isFile {
		return !strings.Contains(path, "%") && j.isLocalSource(path, mayBeWritable)
	}
	if paths.StartsAtHome(url) && j.Home != "" {
		return j.isLocalSource(j.Home+url[1:], mayBeWritable)
	}
	if filepath.IsAbs(url) || filepath.VolumeName(url) != "" {
		return j.isLocalSource(url, mayBeWritable)
	}
	match := sshURL().FindStringSubmatch(url)
	if !strings.Contains(url, "://") {
		match = shortSSHURL().FindStringSubmatch(url)
	}
	// By ssh, this machine's own name leads to a local path.
	return webURL().MatchString(url) || match != nil && !isLoopback(match[1])
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// isLocalSource accepts only a path that means the same wherever git runs. A relative one starts at
// whichever worktree the user is in, and /proc and /dev have links to the working directory.
func (j *judge) isLocalSource(path string, mayBeWritable bool) bool {
	if !filepath.IsAbs(path) || strings.HasPrefix(filepath.ToSlash(path), "//") {
		return false
	}
	clean := filepath.Clean(path)
	if mayBeWritable {
		return true
	}
	if climbsBack(path) || paths.Within(clean, "/proc") || paths.Within(clean, "/dev") {
		return false
	}
	// Git tries each of these endings.
	return !slices.ContainsFunc([]string{"", ".git", ".bundle", string(filepath.Separator) + ".git"},
		func(ending string) bool { return j.isWritable(clean + ending) })
}

func (j *judge) isWritable(path string) bool { return j.Writable == nil || j.Writable(path) }

// climbsBack reports whether ".." follows a name, which may be a link.
func climbsBack(path string) bool {
	names := components(path)
	first := slices.IndexFunc(names, func(name string) bool { return name != ".." })
	return first >= 0 && slices.Contains(names[first:], "..")
}

func components(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

const (
	sshSystemConfig = "/etc/ssh/ssh_config"
	// maxSSHIncludes is ssh's own limit on the depth of includes.
	maxSSHIncludes = 16
)

func (r *resolver) allowSSHAgent() error {
	socket := r.host.Variable(env.SSHAgentVariable)
	if socket == "" {
		return errors.New(env.SSHAgentVariable + " is not set; start ssh-agent first")
	}
	if err := r.allowSocket(socket, "--allow-ssh-agent"); err != nil {
		return fmt.Errorf("%s: %w; is the agent still running?", socket, err)
	}
	// Both homes matter: ssh goes by the account's, and git by HOME.
	for _, dir := range r.host.AllPaths("~/.ssh", r.homes) {
		for _, pattern := range defaults.SSHPublicFiles {
			r.showSSHFiles(dir, pattern, maxSSHIncludes)
		}
	}
	r.showSSHFiles("/etc/ssh", "ssh_config", maxSSHIncludes)
	return nil
}

// showSSHFiles shows the files that match a pattern that starts at dir, and those that they include.
func (r *resolver) showSSHFiles(dir, pattern string, depth int) {
	path, err := r.host.Expand(pattern, dir)
	if err != nil || depth == 0 {
		return
	}
	parent, name := filepath.Split(path)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if matched, _ := filepath.Match(name, entry.Name()); !matched {
			continue
		}
		text := r.showSSHFile(parent + entry.Name())
		for _, included := range sshIncludes(text) {
			r.showSSHFiles(dir, included, depth-1)
		}
	}
}

// sshIncludes returns the patterns in the Include lines of an ssh_config.
func sshIncludes(text string) []string {
	var patterns []string
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || !strings.EqualFold(words[0], "include") {
			continue
		}
		for _, word := range words[1:] {
			patterns = append(patterns, strings.Trim(word, `"`))
		}
	}
	return patterns
}

// showSSHFile makes a file readable, unless it holds a private key or the user has a rule against it.
// It returns the text of a file that it shows.
func (r *resolver) showSSHFile(path string) string {
	loc, err := hostfs.LocateExisting(path)
	if err != nil || !loc.Info.Mode().IsRegular() || r.rules[loc.Path].Origin == User {
		return ""
	}
	outer := r.rules.at(loc.Path)
	if outer.Origin == User && outer.Access == Deny {
		return ""
	}
	// A file that is too large to read is shown all the same: it is a known_hosts, and no key.
	text, err := untrusted.Read(loc.Path)
	if errors.Is(err, fs.ErrPermission) || credential.HoldsPrivateKey(text) {
		return ""
	}
	rule := newRule(loc, Read, User, "--allow-ssh-agent")
	switch {
	case err == nil && hostfs.OwnerOf(loc.Info).UID != r.host.Caller.UID:
		// Inside, another user's files belong to nobody, and ssh refuses to include such a file.
		rule.Kind = KindReplaced
		rule.Text = text
		r.rules.add(rule)
	case outer.Access == Deny, outer.Closes():
		r.rules.add(rule)
	}
	r.needLinks(loc)
	return text
}

// routeSSHThroughProxy makes cordon ssh's ProxyCommand. It prefers ssh's system settings, which
// scp and rsync read too, and which leave a user's own ProxyJump in force.
func (r *resolver) routeSSHThroughProxy() {
	binary := r.showBinary()
	if binary == "" {
		return
	}
	routes := &r.plan.Routes
	program := strings.ReplaceAll(singleQuote(binary), "%", "%%")
	command := fmt.Sprintf("%s %s %d '%%h' %%p", program, role.Connect, routes.ProxyPort)
	configured := r.prependToSSHConfig("Host * !localhost !127.0.0.1 !::1\n\tProxyCommand " + command + "\nHost *\n")

	ssh := cmp.Or(r.plan.envRules.Value(r.options.Environ, "GIT_SSH_COMMAND"), "ssh")
	skipsSystemConfig := strings.Contains(ssh, " -F")
	if !configured || skipsSystemConfig {
		routes.ProxyEnv = append(routes.ProxyEnv, "GIT_SSH_COMMAND="+ssh+" -o "+singleQuote("ProxyCommand="+command))
	}
}

// showBinary makes cordon's binary visible, and returns the path at which ssh can run it, or "".
func (r *resolver) showBinary() string {
	binary, err := hostfs.LocateExisting(r.host.Executable)
	if err != nil || strings.ContainsFunc(binary.Path, unicode.IsControl) {
		return ""
	}
	if outer := r.rules.at(binary.Path); outer.Hides() && outer.Origin == Default {
		r.rules.add(newRule(binary, Read, Default, "cordon's binary, for ssh"))
	}
	return binary.Path
}

// prependToSSHConfig reports whether it could show the system's settings with lines before them.
func (r *resolver) prependToSSHConfig(lines string) bool {
	loc, err := hostfs.LocateExisting(sshSystemConfig)
	if err != nil || r.rules.at(loc.Path).Access != Read || r.host.System.LacksNamespaces() {
		return false
	}
	text, err := untrusted.Read(loc.Path)
	if err != nil {
		return false
	}
	rule := newRule(loc, Read, Default, "ssh's settings, with a route through the proxy")
	rule.Kind = KindReplaced
	rule.Text = lines + text
	r.rules[loc.Path] = rule
	return true
}

// singleQuote quotes a word for any POSIX shell.
func singleQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

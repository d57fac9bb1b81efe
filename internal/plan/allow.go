package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/policy"
)

const sshAgentVariable = "SSH_AUTH_SOCK"

// sshPublicFiles are what ssh and git need of ~/.ssh besides the agent.
var sshPublicFiles = []string{"*.pub", "config", "known_hosts*", "allowed_signers"}

// maxSSHIncludes is ssh's own limit on their depth.
const maxSSHIncludes = 16

func (r *resolver) addAllowances() error {
	for _, written := range r.policy.Allow.Sockets {
		if err := r.allowSocket(written, "--allow-socket"); err != nil {
			return fmt.Errorf("--allow-socket %s: %w", written, err)
		}
	}
	for _, written := range r.policy.Allow.Devices {
		if err := r.allowDevice(written); err != nil {
			return fmt.Errorf("--device %s: %w", written, err)
		}
	}
	if policy.On(r.policy.Allow.SSHAgent) {
		if err := r.allowSSHAgent(); err != nil {
			return fmt.Errorf("--allow-ssh-agent: %w", err)
		}
	}
	return nil
}

func (r *resolver) locateAllowed(written string, kind fs.FileMode, what string) (location, error) {
	path, err := r.host.expand(written, r.workspace.path)
	if err != nil {
		return location{}, err
	}
	loc, err := locateExisting(path)
	if err != nil {
		return loc, err
	}
	if link, planted := r.suspectLink(loc); planted {
		return loc, plantedError(link, loc.path)
	}
	if loc.info.Mode()&kind == 0 {
		return loc, errors.New("it is not " + what)
	}
	r.links = append(r.links, loc.links...)
	return loc, nil
}

func (r *resolver) allowSocket(written, flag string) error {
	loc, err := r.locateAllowed(written, fs.ModeSocket, "a Unix socket")
	if err == nil {
		rule := loc.rule(Read, User, flag)
		rule.Socket = true
		r.rules.add(rule)
	}
	return err
}

func (r *resolver) allowDevice(written string) error {
	loc, err := r.locateAllowed(written, fs.ModeDevice|fs.ModeDir, "a device, or a folder of them")
	if err != nil {
		return err
	}
	if loc.info.IsDir() && (!paths.Within(filepath.Dir(loc.path), "/dev") || loc.path == "/dev/shm") {
		return errors.New("a folder of devices must lie in /dev, like /dev/dri")
	}
	rule := loc.rule(Read, User, "--device")
	rule.Device = true
	r.rules.add(rule)
	return nil
}

func (r *resolver) allowSSHAgent() error {
	socket := r.host.variable(sshAgentVariable)
	if socket == "" {
		return errors.New(sshAgentVariable + " is not set; start ssh-agent first")
	}
	if err := r.allowSocket(socket, "--allow-ssh-agent"); err != nil {
		return fmt.Errorf("%s: %w; is the agent still running?", socket, err)
	}
	// ssh goes by the account's home, and git by HOME.
	for _, dir := range r.host.everywhere("~/.ssh", r.homes) {
		for _, pattern := range sshPublicFiles {
			r.showSSHFiles(dir, pattern, maxSSHIncludes)
		}
	}
	r.showSSHFiles("/etc/ssh", "ssh_config", maxSSHIncludes)
	return nil
}

// showSSHFiles shows the files that match, and those that they include.
func (r *resolver) showSSHFiles(dir, pattern string, depth int) {
	path, err := r.host.expand(pattern, dir)
	if err != nil || depth == 0 {
		return
	}
	parent, name := filepath.Split(path)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if matched, _ := filepath.Match(name, entry.Name()); !matched {
			continue
		}
		text, shown := r.showSSHFile(parent + entry.Name())
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); shown && len(words) > 1 && strings.EqualFold(words[0], "include") {
				for _, included := range words[1:] {
					r.showSSHFiles(dir, strings.Trim(included, `"`), depth-1)
				}
			}
		}
	}
}

func (r *resolver) showSSHFile(path string) (text string, shown bool) {
	loc, err := locateExisting(path)
	if err != nil || r.rules[loc.path].Origin == User {
		return "", false
	}
	// A large known_hosts is not read, and holds no key.
	text, err = textfile.ReadUntrusted(loc.path)
	if !loc.info.Mode().IsRegular() || errors.Is(err, fs.ErrPermission) || credential.HoldsPrivateKey(text) {
		return "", false
	}
	rule := loc.rule(Read, User, "--allow-ssh-agent")
	switch outer := r.rules.at(loc.path); {
	case outer.Origin == User && outer.Access == Deny:
		return "", false
	case ownerOf(loc.info).UID != r.host.Caller.UID && err == nil:
		// Inside, root's files belong to nobody, and ssh refuses such an include.
		rule.Text = &text
	case outer.Access != Deny:
		r.links = append(r.links, loc.links...)
		return text, true
	}
	r.rules.add(rule)
	r.links = append(r.links, loc.links...)
	return text, true
}

package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/policy"
)

// Terminals is the device that lets a command open new terminals, in a backend
// that has none of its own to give.
const Terminals = "/dev/pts"

// addAllowances opens the sockets and devices that the user named.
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
	if policy.On(r.policy.Allow.GPGAgent) {
		if err := r.allowGPGAgent(); err != nil {
			return fmt.Errorf("--allow-gpg-agent: %w", err)
		}
	}
	return nil
}

func (r *resolver) locateAllowed(written string) (hostfs.Location, error) {
	path, err := r.host.Expand(written, r.workspace.Path)
	if err != nil {
		return hostfs.Location{}, err
	}
	loc, err := hostfs.LocateExisting(path)
	if err != nil {
		return loc, err
	}
	return loc, r.checkLinks(loc)
}

func (r *resolver) allowSocket(written, flag string) error {
	loc, err := r.locateAllowed(written)
	if err != nil {
		return err
	}
	if !isSocket(loc) {
		return errors.New("it is not a Unix socket")
	}
	rule := newRule(loc, Read, User, flag)
	rule.Kind = KindSocket
	r.grant(loc, rule)
	return nil
}

func isSocket(loc hostfs.Location) bool { return loc.Exists() && loc.Info.Mode()&fs.ModeSocket != 0 }

func (r *resolver) allowDevice(written string) error {
	loc, err := r.locateAllowed(written)
	if err != nil {
		return err
	}
	if loc.Info.Mode()&(fs.ModeDevice|fs.ModeDir) == 0 {
		return errors.New("it is not a device, or a folder of them")
	}
	if loc.IsDir() && (!paths.Within(filepath.Dir(loc.Path), "/dev") || loc.Path == defaults.SharedMemory.Path) {
		return errors.New("a folder of devices must lie in /dev, like /dev/dri")
	}
	rule := newRule(loc, Read, User, "--device")
	rule.Kind = KindDevice
	r.grant(loc, rule)
	return nil
}

// denyHostSockets denies each socket that exists now and is not allowed, on a kernel whose
// Landlock cannot close them all. A read-only mount does not stop connect(2).
func (r *resolver) denyHostSockets() error {
	if r.host.LandlockABI >= landlock.ABIUnixPaths {
		return nil
	}
	bound, err := r.host.Sockets()
	if err != nil {
		return fmt.Errorf("list the host's sockets, in order to close them: %w", err)
	}
	for _, path := range hostfs.WithRenamedSockets(bound) {
		loc, err := hostfs.Locate(path)
		if err != nil || !isSocket(loc) || !isGrantable(loc.Path) {
			continue
		}
		if r.rules.at(loc.Path).Access.hides() || r.rules[loc.Path].Kind == KindSocket {
			continue
		}
		rule := newRule(loc, Deny, Default, "a socket of the host")
		rule.Kind = KindHostSocket
		rule.MayVanish = true
		r.rules[loc.Path] = rule // This replaces even a rule of the user's.
	}
	return nil
}

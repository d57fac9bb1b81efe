package landlock

import (
	"errors"
	"fmt"
	"os"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// KernelABI returns the running kernel's Landlock version.
func KernelABI() ABI {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return ABI(version)
}

// RestrictThread binds the calling thread, and all that it starts, to r. The
// goroutine must be locked to its thread, which needs no_new_privs.
//
// Each of streams may be opened again in the mode that it has, as opening
// /dev/stdout does: Landlock checks that against the file behind the stream.
func (r Ruleset) RestrictThread(streams ...*os.File) (warnings []string, err error) {
	if r.IsZero() {
		return nil, nil
	}
	ruleset, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{
		HandledAccessFS: uint64(r.HandledFS), HandledAccessNet: uint64(r.HandledNet), Scoped: uint64(r.Scoped),
	}, 0)
	if err != nil {
		return nil, fmt.Errorf("create a Landlock ruleset: %w", err)
	}
	defer unix.Close(ruleset)

	for _, rule := range r.Paths {
		err := grantPath(ruleset, string(rule.Path), rule.Access&r.HandledFS)
		missing := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
		switch {
		case err == nil, missing && rule.IfMissing == MissingIsFine:
		case missing && rule.IfMissing == MissingWarns:
			warnings = append(warnings, fmt.Sprintf("landlock: %s does not exist, so its rule grants nothing", rule.Path))
		default:
			return nil, fmt.Errorf("add a Landlock rule for %s: %w", rule.Path, err)
		}
	}
	for _, rule := range r.Ports {
		if err := grantPort(ruleset, rule.Port, rule.Access&r.HandledNet); err != nil {
			return nil, fmt.Errorf("add a Landlock rule for port %d: %w", rule.Port, err)
		}
	}
	for _, stream := range streams {
		if err := grantStream(ruleset, int(stream.Fd()), r.HandledFS); err != nil {
			return nil, fmt.Errorf("add a Landlock rule for a standard stream: %w", err)
		}
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return nil, fmt.Errorf("enforce the Landlock ruleset: %w", err)
	}
	return warnings, nil
}

func grantPath(ruleset int, path string, access FS) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return grant(ruleset, fd, access)
}

func grantStream(ruleset, fd int, handled FS) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
		return err
	}
	err = grant(ruleset, fd, WriteFile&handled)
	if errors.Is(err, unix.EBADFD) {
		return nil // a pipe or a socket, which Landlock leaves alone
	}
	return err
}

func grant(ruleset, fd int, access FS) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= onFiles
	}
	if access == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: uint64(access), ParentFd: fd}, 0)
}

func grantPort(ruleset int, port uint16, access Net) error {
	if access == 0 {
		return nil
	}
	return ll.LandlockAddNetPortRule(ruleset, &ll.NetPortAttr{AllowedAccess: uint64(access), Port: uint64(port)}, 0)
}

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

// Unavailable says why KernelABI is zero.
func Unavailable() error {
	_, err := ll.LandlockGetABIVersion()
	return err
}

// RestrictThread puts the calling thread, and all that it starts, under r. The
// goroutine must be locked to its thread, which needs no_new_privs.
//
// Each of streams may be opened again in the mode that it has, as opening
// /dev/stdout does: Landlock checks that against the file behind the stream.
func (r Ruleset) RestrictThread(streams ...*os.File) (warnings []string, err error) {
	if r.IsZero() {
		return nil, nil
	}
	draft, err := r.NewDraft()
	if err != nil {
		return nil, err
	}
	defer draft.File.Close()
	if warnings, err = r.AddTo(draft); err != nil {
		return nil, err
	}
	return warnings, draft.RestrictThread(streams...)
}

// A Draft is a ruleset in the kernel that restricts nobody yet. Its File can be
// handed to another process.
type Draft struct {
	File      *os.File
	HandledFS FS
}

// NewDraft returns a Draft that handles the rights that r does, and grants nothing yet.
func (r Ruleset) NewDraft() (Draft, error) {
	ruleset, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{
		HandledAccessFS: uint64(r.HandledFS), HandledAccessNet: uint64(r.HandledNet), Scoped: uint64(r.Scoped),
	}, 0)
	if err != nil {
		return Draft{}, fmt.Errorf("create a Landlock ruleset: %w", err)
	}
	return Draft{File: os.NewFile(uintptr(ruleset), "Landlock ruleset"), HandledFS: r.HandledFS}, nil
}

// AddTo looks up r's paths, and adds its rules to d. Another process that has d's File sees them too.
func (r Ruleset) AddTo(d Draft) (warnings []string, err error) {
	ruleset := int(d.File.Fd())
	for _, rule := range r.Paths {
		rule.Access &= r.HandledFS
		err := grantPath(ruleset, rule)
		missing := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
		switch {
		case err == nil, missing && rule.IfMissing == MissingIsFine:
		case missing && rule.IfMissing == MissingWarns:
			warning := fmt.Sprintf("landlock: %s does not exist, so its rule grants nothing", rule.Path)
			warnings = append(warnings, warning)
		default:
			return nil, fmt.Errorf("add a Landlock rule for %s: %w", rule.Path, err)
		}
	}
	for _, rule := range r.Ports {
		if err := grantPort(ruleset, rule.Port, rule.Access&r.HandledNet); err != nil {
			return nil, fmt.Errorf("add a Landlock rule for port %d: %w", rule.Port, err)
		}
	}
	return warnings, nil
}

// RestrictThread is [Ruleset.RestrictThread] for the rules that d holds now.
func (d Draft) RestrictThread(streams ...*os.File) error {
	ruleset := int(d.File.Fd())
	for _, stream := range streams {
		if err := grantStream(ruleset, int(stream.Fd()), d.HandledFS); err != nil {
			return fmt.Errorf("add a Landlock rule for a standard stream: %w", err)
		}
	}
	err := ll.LandlockRestrictSelf(ruleset, 0)
	if errors.Is(err, unix.E2BIG) {
		return errors.New("enforce the Landlock ruleset: the kernel nests no more than 16 sandboxes")
	}
	if err != nil {
		return fmt.Errorf("enforce the Landlock ruleset: %w", err)
	}
	return nil
}

func grantStream(ruleset, fd int, handled FS) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_PATH != 0 {
		return err
	}
	var access FS
	switch flags & unix.O_ACCMODE {
	case unix.O_RDONLY:
		access = ReadFile
	case unix.O_WRONLY:
		access = WriteFile
	case unix.O_RDWR:
		access = ReadFile | WriteFile | IoctlDev
	}
	err = grant(ruleset, fd, access&handled)
	if errors.Is(err, unix.EBADFD) {
		return nil // It is a pipe or a socket, which Landlock leaves alone.
	}
	return err
}

func grantPort(ruleset int, port uint16, access Net) error {
	if access == 0 {
		return nil
	}
	return ll.LandlockAddNetPortRule(ruleset, &ll.NetPortAttr{AllowedAccess: uint64(access), Port: uint64(port)}, 0)
}

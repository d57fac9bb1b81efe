// Package hostfs gathers the facts about a host that a Plan depends on, and finds out where paths
// lead on it. It knows no Policy and no rule.
package hostfs

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// System names an operating system, as GOOS does.
type System string

// The systems.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"
)

// LacksNamespaces reports whether every sandbox there shares the host's mounts and loopback.
func (s System) LacksNamespaces() bool { return s == MacOS || s == Windows }

// An Owner is a user and a group.
type Owner struct {
	UID, GID uint32
}

// Host holds the facts, besides the content of the file system, that a Plan depends on.
type Host struct {
	// System may be empty, which means Linux.
	System System
	// Volumes are the roots of the drives, on a system that has several.
	Volumes []string
	Caller  Owner
	// CallerDir is the absolute path of the directory that the caller is in, and
	// Dir that of the directory to act in. They differ under -C.
	CallerDir, Dir string
	// Environ is cordon's own environment, which says where things are.
	Environ []string
	// Home is where "~" leads. AccountHome is the home directory in the user
	// database, which a changed HOME must not leave unprotected.
	Home, AccountHome string
	// OtherHomes are the home directories of the other people in the user database.
	OtherHomes  []string
	LandlockABI landlock.ABI
	// HasListener says that the supervisor can perform system calls for a command.
	HasListener bool
	// Executable is cordon's own binary, or "" if it cannot be found.
	Executable string
	// Sockets lists the paths at which Unix sockets may be bound.
	Sockets func() ([]string, error)
	// FreePort returns a TCP port of the loopback that nothing listens on now.
	FreePort func() (uint16, error)
}

// Current gathers the facts of this machine, for acting in dir.
func Current(dir string) Host {
	host := Host{
		System:      System(runtime.GOOS),
		Volumes:     volumes(),
		Caller:      currentUser(),
		Dir:         dir,
		Environ:     env.Current(),
		LandlockABI: LandlockABI(),
		HasListener: seccomp.HasListener(),
		Sockets:     boundSockets,
		FreePort:    freePort,
	}
	host.CallerDir, _ = os.Getwd()       // A directory that is gone holds no link to distrust.
	host.Executable, _ = os.Executable() // If cordon cannot find it, no command can either.
	host.AccountHome = AccountHome(host.Caller.UID)
	host.OtherHomes = otherHomes(host.Caller.UID)
	host.Home = host.AccountHome
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		host.Home = home
	}
	return host
}

func currentUser() Owner { return Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())} }

// AccountHome returns a user's home directory in the user database, or "".
func AccountHome(uid uint32) string {
	account, err := user.LookupId(strconv.FormatUint(uint64(uid), 10))
	if err != nil || !filepath.IsAbs(account.HomeDir) {
		return ""
	}
	return account.HomeDir
}

// otherHomes lists the homes in /etc/passwd that lie outside /home and belong to a person, not to a service.
func otherHomes(caller uint32) (homes []string) {
	const firstPerson, nobody = 1000, 65534
	table, _ := os.ReadFile("/etc/passwd") // Without one, no other home is known.
	for line := range strings.Lines(string(table)) {
		fields := strings.Split(line, ":")
		if len(fields) < 7 || strings.HasPrefix(fields[5], "/home/") {
			continue
		}
		uid, err := strconv.ParseUint(fields[2], 10, 32)
		if err != nil || uid < firstPerson || uid == nobody || uint32(uid) == caller {
			continue
		}
		if info, err := os.Stat(fields[5]); err == nil && OwnerOf(info).UID == uint32(uid) {
			homes = append(homes, fields[5])
		}
	}
	return homes
}

// Variable returns a value in cordon's own environment, or "".
func (h Host) Variable(name string) string { return env.Get(h.Environ, name) }

func (h Host) homes() []string { return []string{h.Home, cmp.Or(h.AccountHome, h.Home)} }

func freePort() (uint16, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return uint16(listener.Addr().(*net.TCPAddr).Port), nil
}

package plan

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/landlock"
)

// Host holds the facts, besides the file system, that a Plan depends on.
type Host struct {
	// System is empty or Linux where the lists of defaults need no additions.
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
	LandlockABI       landlock.ABI
	// Executable is cordon's own binary.
	Executable string
	// Sockets lists the paths at which Unix sockets are bound.
	Sockets func() ([]string, error)
}

// ThisHost gathers the facts for acting in dir.
func ThisHost(dir string) Host {
	host := Host{
		System:      System(runtime.GOOS),
		Volumes:     volumes(),
		Caller:      Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())},
		Dir:         dir,
		Environ:     os.Environ(),
		LandlockABI: landlock.KernelABI(),
		Sockets:     boundSockets,
	}
	if host.System == Windows {
		host.Environ = upperNames(host.Environ)
	}
	host.CallerDir, _ = os.Getwd()       // it may be gone, and then holds no link
	host.Executable, _ = os.Executable() // if it cannot be found, no command finds it either
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil && filepath.IsAbs(account.HomeDir) {
		host.AccountHome = account.HomeDir
	}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		host.Home = home
	}
	host.Home = cmp.Or(host.Home, host.AccountHome)
	return host
}

func (h Host) variable(name string) string {
	value, _ := lookupVariable(h.Environ, name)
	return value
}

// ExactEnviron keeps the repeated variables that os.Environ drops: getenv takes
// the first of them, but a shell takes the last.
func ExactEnviron() []string {
	if runtime.GOOS == "windows" {
		return upperNames(os.Environ())
	}
	block, err := os.ReadFile("/proc/self/environ")
	if err != nil {
		return os.Environ()
	}
	return strings.FieldsFunc(string(block), func(r rune) bool { return r == 0 })
}

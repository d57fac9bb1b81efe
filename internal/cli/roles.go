package cli

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
	"github.com/cordon-sandbox/cordon/internal/inspect/doctor"
	"github.com/cordon-sandbox/cordon/internal/ipc/filecall"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/network/proxy"
)

// A roleEntry is one job for which cordon executes its own binary again.
type roleEntry struct {
	matches func(args []string) bool
	main    func(args []string) error
}

// roles is the table of them all. Package role says what each is for.
func roles() []roleEntry {
	return []roleEntry{
		{matches: isLibcontainerInit, main: libcontainerInit},
		{matches: asProgramName(role.Keeper), main: keeperMain},
		{matches: asProgramName(role.Reaper), main: reaperMain},
		{matches: asProgramName(role.Idle), main: func([]string) error { return nil }},
		{matches: withArguments(role.Init, 0), main: initMain},
		{matches: withArguments(role.Confine, oneOrMore), main: confineMain},
		{matches: withArguments(role.Lookup, oneOrMore), main: lookupMain},
		{matches: withArguments(role.Probe, 1), main: func(args []string) error { return doctor.Probe(args[2]) }},
		{matches: withArguments(role.Connect, 3), main: func(args []string) error {
			return proxy.Connect(args[2], args[3], args[4], os.Stdin, os.Stdout)
		}},
		{matches: withArguments(role.File, oneOrMore), main: func(args []string) error {
			return &ui.Exit{Status: filecall.Main(args[2:])}
		}},
		{matches: withArguments(role.Patch, 1), main: func(args []string) error {
			return &ui.Exit{Status: patch.Main(os.Stdin, args[2])}
		}},
	}
}

// asProgramName matches a command line that is just the role's name.
func asProgramName(name string) func([]string) bool {
	return func(args []string) bool { return len(args) == 1 && args[0] == name }
}

const oneOrMore = -1

// withArguments matches a command line whose first argument is the role's name, and that has count more.
func withArguments(name string, count int) func([]string) bool {
	return func(args []string) bool {
		rest := len(args) - 2
		return rest >= 0 && args[1] == name && (rest == count || count == oneOrMore && rest > 0)
	}
}

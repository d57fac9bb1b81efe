// Package codexsandbox translates the command line of codex-linux-sandbox, the
// helper that Codex's TypeScript CLI starts, into a Policy. The Policy has none of cordon's
// defaults. Cordon adds its protections when it runs under the helper's name.
package codexsandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/policy"
)

// Program is the helper's name, to which Codex adds "-x64" or "-arm64".
const Program = "codex-linux-sandbox"

// IsProgram reports whether name is one of the helper's.
func IsProgram(name string) bool {
	return name == Program || name == Program+"-x64" || name == Program+"-arm64"
}

// The helper's own exit statuses.
const (
	// StatusFailed is for a command that could not be started.
	StatusFailed = 1
	// StatusUsage is for an error of Parse, other than ErrNoCommand.
	StatusUsage = 2
)

// Usage is what --help prints.
const Usage = `Usage: codex-linux-sandbox [--full-auto] [-s|--sandbox-permission PERMISSION]... [--] COMMAND [ARG]...

This is cordon, in the place of Codex's helper. Without a permission, the
disk is readable, nothing is writable, and the network is closed.

  disk-full-read-access                     changes nothing
  disk-write-cwd                            the working folder is writable
  disk-write-folder=PATH                    so is PATH, if it exists
  disk-write-platform-user-temp-folder      so is $TMPDIR, or else /tmp
  disk-write-platform-global-temp-folder    so is /tmp
  disk-full-write-access                    so is everything
  network-full-access                       the network is the host's

--full-auto stands for disk-write-cwd alone, whatever else is given.

Credential stores stay hidden, and git's hooks and config and the settings of
editors and agents stay read-only, unless a permission names them. Variables
that look like credentials are left out.
`

// Parse returns these for a command line that is well formed but runs nothing.
var (
	ErrHelp      = errors.New("help was asked for")
	ErrNoCommand = errors.New("no command given")
)

// A Place is where the helper was started.
type Place struct {
	// Dir is the absolute path of the working directory.
	Dir string
	// TempDir is the value of TMPDIR, which may be empty.
	TempDir string
}

// A Command is what a command line asks for.
type Command struct {
	// Policy is whole: no other is to be laid under it.
	Policy policy.Policy
	Args   []string
}

// laterFlags are those of the helpers of later versions of Codex.
var laterFlags = []string{"--sandbox-policy-cwd", "--sandbox-policy", "--permission-profile", "--command-cwd"}

// startsWithPolicy recognises a later command line, which starts with a directory and a policy in JSON.
func startsWithPolicy(args []string) bool {
	return len(args) > 2 && strings.HasPrefix(args[1], `{"mode"`) && args[2] == "--"
}

func errLaterCodex(what string) error {
	return fmt.Errorf("%s is of a later Codex, which has its helper built in; "+
		"run that under `cordon --agent codex`", what)
}

// Parse reads the arguments that follow the program's name.
func Parse(args []string, at Place) (Command, error) {
	var permissions []string
	fullAuto := false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		switch name, value, hasValue := strings.Cut(word, "="); {
		case word == "-h", word == "--help":
			return Command{}, ErrHelp
		case word == "--full-auto":
			fullAuto = true
		case word == "-s", word == "--sandbox-permission":
			if len(args) == 0 {
				return Command{}, fmt.Errorf("%s needs a permission", word)
			}
			permissions = append(permissions, args[0])
			args = args[1:]
		case hasValue && (name == "-s" || name == "--sandbox-permission"):
			permissions = append(permissions, value)
		case strings.HasPrefix(word, "-s"):
			permissions = append(permissions, word[2:])
		case slices.Contains(laterFlags, name):
			return Command{}, errLaterCodex(name)
		default:
			return Command{}, fmt.Errorf("unknown option %q", name)
		}
	}
	if startsWithPolicy(args) {
		return Command{}, errLaterCodex("a policy in JSON")
	}
	// Under --full-auto the permissions are checked all the same.
	p, err := at.policy(permissions)
	if err != nil {
		return Command{Policy: p, Args: args}, err
	}
	if fullAuto {
		p, _ = at.policy([]string{"disk-write-cwd"}) // That permission is valid.
	}
	if len(args) == 0 {
		err = ErrNoCommand
	}
	return Command{Policy: p, Args: args}, err
}

func (at Place) policy(permissions []string) (policy.Policy, error) {
	p := policy.Policy{
		Preset: policy.PresetPlain,
		Env:    policy.Env{Set: map[string]string{"CODEX_SANDBOX_NETWORK_DISABLED": "1"}},
	}
	grant := func(path string) {
		// To the helper, "~" is a name like any other.
		if !strings.HasPrefix(path, "/") {
			path = at.Dir + "/" + path
		}
		p.Files.WriteIfExists = append(p.Files.WriteIfExists, path)
	}
	for _, permission := range permissions {
		switch dir, isDir := strings.CutPrefix(permission, "disk-write-folder="); {
		case isDir && dir == "":
			return p, errors.New("disk-write-folder= needs a path")
		case isDir:
			grant(dir)
		case permission == "disk-full-read-access":
		case permission == "disk-write-cwd":
			grant(at.Dir)
		case permission == "disk-write-platform-user-temp-folder":
			grant(cmp.Or(at.TempDir, "/tmp"))
		case permission == "disk-write-platform-global-temp-folder":
			grant("/tmp")
		case permission == "disk-full-write-access":
			grant("/")
		case permission == "network-full-access":
			// The helper then has no filter, so debuggers and nested sandboxes work.
			p.Net.Mode = policy.NetHost
			p.Env.Set = nil
			p.Allow = policy.Allow{Ptrace: new(true), Userns: new(true)}
		default:
			return p, fmt.Errorf("unknown permission %q", permission)
		}
	}
	return p, nil
}

// Package bwrap translates the bubblewrap command lines that Gemini CLI writes into
// the OCI spec of a sandbox. The spec has the restrictions that were asked for, and none of
// cordon's defaults. Cordon adds its protections when it runs under the name bwrap.
package bwrap

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/specs"
)

// Program is the name that Gemini CLI looks for in PATH.
const Program = "bwrap"

// StatusFailed is bubblewrap's exit status for every failure of its own.
const StatusFailed = 1

// Usage is what --help prints. Codex looks in it for options that it lacks, and so
// takes its own bubblewrap.
const Usage = `Usage: bwrap [OPTION]... [--] COMMAND [ARG]...

This is cordon, with the options of bubblewrap that Gemini CLI uses. Required:

  --unshare-all, --ro-bind / / or --bind / /, --dev /dev, --proc /proc

Optional:

  --share-net, --new-session, --die-with-parent, --seccomp FD, --args FD
  --bind, --bind-try, --ro-bind, --ro-bind-try SOURCE DESTINATION
  --tmpfs, --remount-ro DESTINATION
  --symlink TARGET DESTINATION

Credential stores stay hidden, and git's hooks and config and the settings of
editors and agents stay read-only, unless a bind's SOURCE names them. Variables
that look like credentials are left out.
`

// Translate returns these for --help and --version.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// A Caller is the process that bubblewrap would be.
type Caller struct {
	UID, GID uint32
	// Dir is the real path of its working directory, or empty if that is gone.
	Dir string
	Env []string
	// Open returns one of its descriptors, which is read and closed.
	Open func(fd int) (io.ReadCloser, error)
}

// A Command is what a command line asks for.
type Command struct {
	Spec *specs.Spec
	// DieWithParent asks that the sandbox end with the caller's parent.
	DieWithParent bool
}

// rootWritable lists what root could change in /proc with no capability.
var rootWritable = []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"}

// Translate reads the arguments that follow the program's name. It looks at the
// host's files, and changes none.
func Translate(args []string, caller Caller) (Command, error) {
	o := &options{open: caller.Open}
	command, err := o.parse(args, false)
	if err != nil {
		return Command{}, err
	}
	if len(command) == 0 {
		return Command{}, errors.New("no command given; see `bwrap --help`")
	}
	t := &tree{dir: caller.Dir}
	for _, step := range o.steps {
		if err := t.apply(step); err != nil {
			return Command{}, fmt.Errorf("%.300s: %w", step, err)
		}
	}
	switch {
	case !o.unshared:
		return Command{}, errors.New("--unshare-all is required, since a sandbox of cordon's has namespaces of its own")
	case !t.hasDev || !t.hasProc:
		return Command{}, errors.New("--dev /dev and --proc /proc are required, after the last bind of /")
	}
	return Command{Spec: o.spec(t, caller, command), DieWithParent: o.dieWithParent}, nil
}

func (o *options) spec(t *tree, caller Caller, command []string) *specs.Spec {
	assigns := func(name string) func(string) bool {
		return func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
	}
	var home string
	if i := slices.IndexFunc(caller.Env, assigns("HOME")); i >= 0 {
		home = strings.TrimPrefix(caller.Env[i], "HOME=")
	}
	dir := t.firstDir(caller.Dir, home)
	env := slices.DeleteFunc(slices.Clone(caller.Env), assigns("PWD"))
	env = append(env, "PWD="+dir)

	spec := specs.NewSandbox(caller.UID, caller.GID, o.hostNetwork)
	spec.Root.Readonly = t.readOnly
	spec.Mounts = t.mounts
	spec.Cordon.Filter = o.filter
	spec.Process.Args = command
	spec.Process.Env = env
	spec.Process.Cwd = dir
	if caller.UID == 0 {
		spec.Linux.ReadonlyPaths = rootWritable
	}
	return spec
}

//go:build cgo

package nsinit

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// defaultPath is searched when the command has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// A forkFunc is syscall.ForkExec, or stands in for it.
type forkFunc func(program string, args []string, attributes *syscall.ProcAttr) (pid int, err error)

// spawn starts a command as execvp(3) would, in a process group of its own. files are
// its three streams, and then those that it inherits.
func spawn(fork forkFunc, request *private.Start, files []*os.File, terminal *os.File) (pid int, err error) {
	if len(request.Args) == 0 || len(files) != 3+len(request.Inherited) {
		return 0, errors.New("a command needs a program and three streams")
	}
	// The child inherits the directory, the umask and the ignored signals from this process,
	// which makes no files and acts on no signals, and so can take them on.
	if err := unix.Chdir(string(request.Dir)); err != nil {
		return 0, private.Because(private.CauseDir, fmt.Errorf("enter the working folder %s: %w", request.Dir, err))
	}
	// If this process stayed there, the directory's file system could not be unmounted.
	defer unix.Chdir("/") //nolint:errcheck // The root can always be entered.
	unix.Umask(request.Umask)
	ignoreInChildren(request.Ignored)

	args := rawtext.Convert[string](request.Args)
	attributes := &syscall.ProcAttr{
		Env:   rawtext.Convert[string](request.Env),
		Files: descriptorTable(files, request.Inherited),
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	}
	if terminal != nil {
		attributes.Sys.Foreground = !request.Terminal.Background
		attributes.Sys.Ctty = int(terminal.Fd())
	}
	failure := private.Because(private.CauseNotFound, fmt.Errorf("%s: command not found", args[0]))
	for _, program := range candidates(args[0], attributes.Env) {
		pid, err := execute(fork, program, args, attributes)
		switch {
		case err == nil:
			return pid, nil
		case errors.Is(err, errBadFilter), errors.Is(err, errNoCgroup):
			return 0, err
		case errors.Is(err, unix.ENOENT):
			failure = private.Because(private.CauseNotFound, fmt.Errorf("%s: its interpreter was not found", program))
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ENOMEM):
			return 0, private.Because(private.CauseNoResources, fmt.Errorf("start %s: %w", program, err))
		default:
			err = fmt.Errorf("%s: cannot be executed: %w", program, err)
			failure = private.Because(private.CauseNotExecutable, err)
		}
	}
	return 0, failure
}

// noFile is a gap in ProcAttr.Files.
const noFile = ^uintptr(0)

// descriptorTable returns ProcAttr.Files for three streams, followed by files that get the given rising numbers.
func descriptorTable(files []*os.File, numbers []int) (table []uintptr) {
	for i, number := range append([]int{0, 1, 2}, numbers...) {
		for len(table) < number {
			table = append(table, noFile)
		}
		table = append(table, files[i].Fd())
	}
	return table
}

// candidates lists the existing files that name could mean, best first.
func candidates(name string, env []string) []string {
	var stat unix.Stat_t
	if strings.Contains(name, "/") {
		if err := unix.Stat(name, &stat); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
			return nil
		}
		return []string{name}
	}
	search := defaultPath
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		search = strings.TrimPrefix(env[i], "PATH=")
	}
	var found []string
	for dir := range strings.SplitSeq(search, ":") {
		if dir == "" {
			dir = "."
		}
		if unix.Stat(dir+"/"+name, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			found = append(found, dir+"/"+name)
		}
	}
	return found
}

// execute has the shell run a script that lacks "#!", as execvp(3) does.
func execute(fork forkFunc, program string, args []string, attributes *syscall.ProcAttr) (int, error) {
	pid, err := fork(program, args, attributes)
	if errors.Is(err, unix.ENOEXEC) && isText(program) {
		return fork("/bin/sh", slices.Concat([]string{"/bin/sh", "--", program}, args[1:]), attributes)
	}
	return pid, err
}

// isText tells a script without "#!" from another machine's binary.
func isText(path string) bool {
	// The listener cannot read this process's memory, so the file is opened on a thread outside its filter.
	result := make(chan bool)
	go func() { result <- startsAsText(path) }()
	return <-result
}

func startsAsText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head) // An empty file is a script too.
	return !slices.Contains(head[:n], 0)
}

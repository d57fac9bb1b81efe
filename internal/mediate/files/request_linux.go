package files

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// A request is one call, with what has been learnt about its caller.
type request struct {
	*mediator
	call notify.Call
	// rootFD is where absolute paths start, or -1 for the sandbox's root.
	rootFD int
	// links counts those that have been followed.
	links int
	// open holds the descriptors to close at the end.
	open []int
	// status is the caller's file of that name in /proc, once it is read.
	status processes.Text
}

const handleFlags = unix.O_PATH | unix.O_CLOEXEC

func (r *request) arg(index int) uint64 { return r.call.Args[index] }

// keep has a new descriptor closed with the request.
func (r *request) keep(fd int, err error) (int, error) {
	if err == nil {
		r.open = append(r.open, fd)
	}
	return fd, err
}

func (r *request) close() {
	for _, fd := range r.open {
		unix.Close(fd)
	}
}

// openOfCaller returns a handle on what an entry of the caller's directory in /proc leads to.
func (r *request) openOfCaller(name string) (int, error) {
	return r.keep(unix.Openat(int(r.proc.Fd()), strconv.Itoa(r.call.PID)+"/"+name, handleFlags, 0))
}

func (r *request) rootDir() (int, error) {
	if r.rootFD >= 0 {
		return r.rootFD, nil
	}
	if r.root == nil {
		path := "/"
		if r.Landlock == nil {
			path = r.call.ProcPath("root")
		}
		root, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return -1, err
		}
		r.root = root
	}
	return int(r.root.Fd()), nil
}

func (r *request) ofStatus(name string, base int) int {
	if r.status == nil {
		r.status = processes.Read(r.call.PID, "status")
	}
	return r.status.Number(name, base)
}

// processID returns that of the calling thread's process.
func (r *request) processID() int { return r.ofStatus("Tgid", 10) }

// creation describes a new file at path for the Layer.
func (r *request) creation(path string, mode uint32) layer.Creation {
	created := layer.Creation{Mode: r.newMode(mode) & 0o777, UID: -1, GID: -1}
	if owner := r.rules.plan.Rules.At(path).ActAs; owner != (plan.Owner{}) && r.Landlock == nil {
		created.UID, created.GID = int(owner.UID), int(owner.GID)
	}
	return created
}

// perform calls act, unless the caller has gone and all that was learnt may be another thread's.
func (r *request) perform(act func() error) notify.Answer {
	if !r.call.Live() {
		return notify.Result(unix.ESRCH)
	}
	return notify.Result(act())
}

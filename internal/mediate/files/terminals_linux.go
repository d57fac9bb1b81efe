package files

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Landlock could open /dev/pts only as a whole, with the user's other terminals. So the mediator opens each new
// terminal, and later opens for the command only those.

const (
	multiplexer = "/dev/ptmx"
	// terminalMajor is the device number that all of /dev/pts has.
	terminalMajor = 136
)

func (l *Landlock) isTerminal(path string) bool {
	return l != nil && (path == multiplexer || paths.Parent(path) == plan.Terminals)
}

// isOwnTerminal goes by the inode, since a later terminal of the user's may have the same number.
func (l *Landlock) isOwnTerminal(p *place) bool {
	var stat unix.Stat_t
	if l == nil || l.terminals[p.path] == nil || unix.Fstat(int(l.terminals[p.path].Fd()), &stat) != nil {
		return false
	}
	return stat.Nlink > 0 && inodeOf(&stat) == inodeOf(&p.stat)
}

func terminalPath(number int) string { return plan.Terminals + "/" + strconv.Itoa(number) }

func (r *request) openTerminal(p *place, flags int) notify.Answer {
	if !p.exists {
		return notify.Result(unix.ENOENT)
	}
	if p.path == multiplexer || p.path == plan.Terminals+"/ptmx" {
		return r.openMaster(flags)
	}
	if p.path == "/dev/tty" {
		return r.openControlling(flags)
	}
	if _, err := r.pin(p); err != nil {
		return notify.Result(err)
	}
	isOpen := r.rules.plan.Rules.At(p.path).Kind == plan.KindDevice
	switch {
	case r.Landlock.isOwnTerminal(p), isOpen && r.hides(), p.path == r.controllingTerminal():
		fd, err := openPlace(p, flags&^unix.O_CREAT, 0)
		return answerWith(fd, err, flags)
	case flags&unix.O_ACCMODE == unix.O_RDONLY && r.hides():
		return r.refuse()
	default:
		return notify.Continue()
	}
}

func (r *request) openMaster(flags int) notify.Answer {
	master, err := unix.Open(multiplexer, flags&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return notify.Result(err)
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	var handle *os.File
	if err == nil {
		handle, err = os.OpenFile(terminalPath(int(number)), unix.O_PATH, 0)
	}
	if err != nil {
		unix.Close(master)
		return notify.Result(err)
	}
	if r.Landlock.terminals == nil {
		r.Landlock.terminals = map[string]*os.File{}
	}
	if old := r.Landlock.terminals[handle.Name()]; old != nil {
		old.Close()
	}
	r.Landlock.terminals[handle.Name()] = handle
	return answerWith(master, nil, flags)
}

// controllingTerminal returns the path of the caller's, or "".
func (r *request) controllingTerminal() string {
	device := uint64(processes.Stat(r.call.PID).Terminal)
	if unix.Major(device) != terminalMajor {
		return ""
	}
	return terminalPath(int(unix.Minor(device)))
}

// openControlling opens what /dev/tty means to the caller. To this process it means the user's own terminal.
func (r *request) openControlling(flags int) notify.Answer {
	path := r.controllingTerminal()
	handle, err := r.keep(unix.Open(path, handleFlags, 0))
	if err != nil || path != r.controllingTerminal() || !r.call.Live() {
		return notify.Result(unix.ENXIO)
	}
	fd, err := openPlace(&place{dir: -1, file: handle}, flags&^unix.O_CREAT, 0)
	return answerWith(fd, err, flags)
}

// openPeer answers the ioctl TIOCGPTPEER, which opens a terminal through its master.
func (r *request) openPeer() notify.Answer {
	if r.Landlock == nil || uint32(r.arg(1)) != unix.TIOCGPTPEER {
		return notify.Continue()
	}
	number := processes.Read(r.call.PID, "fdinfo/"+strconv.Itoa(int(int32(r.arg(0))))).Number("tty-index", 10)
	handle := r.Landlock.terminals[terminalPath(number)]
	if handle == nil {
		return notify.Continue()
	}
	flags := int(int32(r.arg(2))) & (unix.O_ACCMODE | unix.O_NONBLOCK | unix.O_CLOEXEC)
	fd, err := openPlace(&place{dir: -1, file: int(handle.Fd())}, flags, 0)
	return answerWith(fd, err, flags)
}

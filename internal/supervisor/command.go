package supervisor

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/report"
)

// A Runner runs one command to its end, and records how that went. An error means that the
// command never ran. The end of ctx kills the command, with all that it started.
//
// Runners differ in where the sandbox comes from: see RunOnce, SpecRunner, Instance.Run and named.Enter.
type Runner func(ctx context.Context, c Command, rec *Recorder) error

// A Command is a request, together with what its caller provides in this process.
type Command struct {
	Request control.Request
	// Streams are the standard input, output and error. They stay the caller's to close. One that
	// Request.Terminal replaces may be nil.
	Streams [3]*os.File
	// Extra is the file that Request.ExtraFile announces. It too stays the caller's to close.
	Extra *os.File
	// Opened, if set, is given a fresh sandbox before its command starts. It returns the name by which
	// `cordon allow` reaches that, or "".
	Opened func(*Instance) (name string)
	// Notices, if set, gets those that cannot wait for the command's end, until the Runner returns. It must have
	// room for MaxLiveNotices. The report has them too, marked as Live.
	Notices chan<- report.Notice
	// Starting, if set, is called when the sandbox is ready, just before the command is started.
	Starting func()
	// Asked, if set, is given the sandbox's questions before Started is called. The channel may be nil.
	Asked func(<-chan *ask.Question)
	// Started, if set, is called once the command runs. It may block until the Job's Stops is closed.
	Started func(Job)
}

// A Job is a running command, as its caller controls it. Any goroutine may use it, and its
// methods do nothing once the command has ended.
type Job interface {
	// Signal passes on a signal. Those that a terminal sends go to the command's process group.
	Signal(syscall.Signal)
	// Stops yields the signal each time one stops the command. It is closed when the command has ended.
	Stops() <-chan syscall.Signal
	// Timed reports whether this process keeps a time limit for the command, and so must not be stopped at its whim.
	Timed() bool

	// Terminal returns the master of the command's pseudo-terminal, or nil if it has none.
	// The caller takes it over.
	Terminal() *os.File
	// Foreground gives that terminal to a command that started in the background.
	Foreground()
	// RestoreOnDeath has the user's terminal get these modes back if the caller is killed.
	RestoreOnDeath(tty *os.File, modes []byte)
	// ReleaseTerminal takes back the master, or a copy of it, once the caller has shown the command's output.
	ReleaseTerminal(master *os.File)
}

// Interrupted is the cause with which a caller cancels a Runner's context because of a signal.
// The run is then reported as ended by that signal. Any other end of the context counts as SIGKILL.
type Interrupted struct{ Signal syscall.Signal }

func (i Interrupted) Error() string { return "interrupted: " + i.Signal.String() }

// Interruption returns what ended ctx, which must have ended.
func Interruption(ctx context.Context) Interrupted {
	if interrupted, ok := errors.AsType[Interrupted](context.Cause(ctx)); ok {
		return interrupted
	}
	return Interrupted{Signal: syscall.SIGKILL}
}

// orInterruption returns err, unless the end of ctx is the likely cause of that.
func orInterruption(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return Interruption(ctx)
	}
	return err
}

// CheckStreams refuses a directory, since /proc/self/fd/N/.. would lead from it to the
// host's own tree, past every mount.
func CheckStreams(streams [3]*os.File) error {
	names := [3]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}
	for i, stream := range streams {
		if info, err := stream.Stat(); err == nil && info.IsDir() {
			return control.BadRequest(
				"%s is a folder, which would lead out of the sandbox; redirect it from a file", names[i])
		}
	}
	return nil
}

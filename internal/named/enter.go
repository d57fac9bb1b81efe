package named

import (
	"context"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// Enter is the supervisor.Runner for the sandbox that the request names. That sandbox's own
// supervisor keeps the time and writes the report.
func Enter(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
	dialer, err := findCurrent(c.Request.Name)
	if err != nil {
		return err
	}
	defer dialer.Close()
	result, err := runIn(ctx, dialer, c)
	if err == nil {
		rec.Adopt(result)
	}
	return err
}

// runIn returns the report of the sandbox's supervisor, or an error if that was never asked.
func runIn(ctx context.Context, dialer *control.Dialer, c supervisor.Command) (*report.Report, error) {
	conn, err := dialer.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer dialer.KeepRunning()()
	// The command is to have this process's environment and directory, not the supervisor's.
	request := c.Request
	request.Stdin = false
	request.Notices = c.Notices != nil
	if request.Env == nil {
		request.Env = env.Exact()
	}
	if request.Dir, err = control.Absolute(request.Dir); err != nil {
		return nil, err
	}
	if c.Starting != nil {
		c.Starting()
	}
	if ctx.Err() != nil {
		return nil, supervisor.Interruption(ctx)
	}
	files := request.Terminal.OtherStreams(c.Streams)
	if request.ExtraFile = c.Extra != nil; request.ExtraFile {
		files = append(files, c.Extra)
	}
	call := control.Start(ctx, conn, request, files)
	if !call.Started() && ctx.Err() != nil {
		return nil, supervisor.Interruption(ctx)
	}
	defer context.AfterFunc(ctx, func() { _ = call.Signal(syscall.SIGKILL) })()

	call.Notices = c.Notices
	job := &remoteJob{call: call, stops: make(chan syscall.Signal, 1)}
	result := make(chan *report.Report, 1)
	go func() {
		result <- call.Wait(job.postStop)
		close(job.stops)
	}()
	if call.Started() && c.Started != nil {
		c.Started(job)
	}
	return <-result, nil
}

// A remoteJob implements supervisor.Job by messages. If one cannot be sent, the sandbox is
// gone, and waiting for the report finds that out.
type remoteJob struct {
	call  *control.Call
	stops chan syscall.Signal
}

func (j *remoteJob) postStop(signal syscall.Signal) {
	select {
	case j.stops <- signal:
	default: // An earlier stop is still unread.
	}
}

func (j *remoteJob) Signal(signal syscall.Signal) { _ = j.call.Signal(signal) }
func (j *remoteJob) Stops() <-chan syscall.Signal { return j.stops }
func (j *remoteJob) Timed() bool                  { return false }
func (j *remoteJob) Terminal() *os.File           { return j.call.Terminal() }
func (j *remoteJob) Foreground()                  { _ = j.call.Send(control.KindForeground, nil) }

func (j *remoteJob) RestoreOnDeath(tty *os.File, modes []byte) {
	_ = j.call.Send(control.KindRestoreTerminal, terminal.Settings{Modes: modes}, tty)
}

// ReleaseTerminal hands the master to the supervisor, since background processes may still write to it.
func (j *remoteJob) ReleaseTerminal(master *os.File) {
	_ = j.call.Send(control.KindDiscard, nil, master)
	master.Close()
}

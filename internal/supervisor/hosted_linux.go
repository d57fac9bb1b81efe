package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

// A hosted is one command in a named sandbox. Its Supervisor only keeps the report.
type hosted struct {
	*Supervisor
	host    *host
	conn    *remote.Conn
	process backend.Process
	relays  []fileRelay
	denied  *Page
}

// runAll answers each Run of a connection, until the client hangs up.
func (h *host) runAll(conn *remote.Conn, first remote.Message) {
	asked := make(chan remote.Message)
	go listen(conn, asked)
	for m, open := first, true; open; m, open = <-asked {
		switch {
		case m.Run == nil: // it was meant for a command that has ended
		case h.admit():
			_ = conn.Send(remote.Message{Done: h.run(conn, m, asked)}) // it may be gone
			h.dismiss()
		default:
			wire.CloseAll(m.Files)
			_ = conn.Send(h.refusal())
		}
	}
}

func (h *host) run(conn *remote.Conn, request remote.Message, asked <-chan remote.Message) *report.Report {
	began := time.Now()
	c := &hosted{Supervisor: &Supervisor{report: report.New(), Notify: func(string) {}}, host: h, conn: conn}
	c.report.Backend, c.report.LandlockABI, c.report.Unenforced = h.built.Backend, h.built.LandlockABI, h.built.Unenforced
	page := h.router.outward.OpenPage()
	c.denied = h.lookout.open()
	if err := c.execute(request, asked); err != nil {
		c.report.Fail(failureStatus(err), err)
	}
	c.recordDenials(c.denied)
	c.recordPage(page, "cordon allow "+h.Name+" ")
	c.report.DurationSeconds = time.Since(began).Seconds()
	return c.report
}

// listen passes on what a client asks about its commands, until it hangs up.
func listen(conn *remote.Conn, asked chan<- remote.Message) {
	defer close(asked)
	// rescue has the user's terminal, until the client has restored it.
	var rescue remote.Message
	defer func() { wire.CloseAll(rescue.Files) }()
	for {
		switch m, err := conn.Receive(); {
		case errors.Is(err, wire.ErrUnknownKind):
		case err != nil:
			if len(rescue.Files) == 1 {
				terminal.Rescue(rescue.Files[0], rescue.Rescue.Modes)
			}
			return
		case m.Rescue != nil:
			wire.CloseAll(rescue.Files)
			rescue = m
		case m.Discard != nil:
			wire.CloseAll(rescue.Files)
			rescue = remote.Message{}
			for _, file := range m.Files {
				go passOn(io.Discard, file)
			}
		default:
			asked <- m
		}
	}
}

// execute returns an error if the command never ran.
func (c *hosted) execute(request remote.Message, asked <-chan remote.Message) error {
	h, run := c.host, request.Run
	entry, err := h.guards.enter(string(run.Dir))
	if err != nil {
		wire.CloseAll(request.Files)
		return fmt.Errorf("the sandbox %s cannot take a command: %w", h.Name, err)
	}
	defer func() { c.recordEnding(h.guards.leave(entry)) }()
	c.notice(slices.Concat(entry.gaps, entry.notices)...)
	c.report.Unenforced = append(slices.Clip(c.report.Unenforced), entry.gaps...)
	defer c.settleRelays()
	if err := c.start(entry, run, request.Files); err != nil {
		return err
	}
	defer c.process.Release()
	timeout := cmp.Or(run.Timeout, entry.plan.Limits.Timeout)
	if lost := c.attend(asked, timeout); lost {
		<-h.gone
		c.recordLoss()
		return nil
	}
	c.noticeTimeout(timeout)
	// A sandbox of another project looks, from here, like one that is broken.
	failed := c.report.Outcome == report.Exited && c.report.ExitCode != 0
	if p := entry.plan; failed && !paths.Within(entry.dir, p.Workspace) && p.Rules.At(entry.dir).Access == plan.Read {
		c.notice(fmt.Sprintf("the command ran in %s, which is read-only: the sandbox's workspace is %s", entry.dir, p.Workspace))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ending != "" && c.report.ExitCode != 0 {
		c.report.Error = h.ended(h.ending)
	}
	return nil
}

// recordLoss is for a command whose sandbox is gone.
func (c *hosted) recordLoss() {
	reason := c.host.ending
	if c.report.EndBySignal(int(unix.SIGKILL)); c.host.starved {
		c.report.Outcome, reason = report.OOM, starvedReason
	}
	c.report.Error = c.host.ended(reason)
}

func (h *host) ended(reason string) string {
	return fmt.Sprintf("the sandbox %s has ended: %s", h.Name, reason)
}

// start closes files.
func (c *hosted) start(e entry, run *remote.Run, files []*os.File) error {
	defer func() { wire.CloseAll(files) }()
	p, err := e.plan.ForCommand(string(run.Dir), e.dir, rawtext.Convert[string](run.Env), run.Adjustments())
	if err != nil {
		return err
	}
	c.notice(report.Texts(p.Notices)...)
	command := backend.Command{
		Args: rawtext.Convert[string](run.Args), Env: c.host.environ(p), Dir: p.Dir,
		Umask: *cmp.Or(run.Umask, &c.host.umask), Terminal: (*terminal.Settings)(run.Terminal),
	}
	if slices.ContainsFunc(slices.Concat(command.Args, command.Env), func(text string) bool { return strings.Contains(text, "\x00") }) {
		return errors.New("an argument or a variable holds a NUL byte, which none can")
	}
	for _, number := range run.Ignored {
		command.Ignored = append(command.Ignored, syscall.Signal(number))
	}
	if command.Streams, err = arrangeStreams(run, files); err != nil {
		return err
	}
	if c.report.LandlockABI > 0 {
		ends, err := c.relayFiles(p, &command.Streams)
		if files = append(files, ends...); err != nil {
			return err
		}
	}
	if c.process, err = c.host.box.Start(command); err != nil {
		return explainStart(err, p, command.Args[0])
	}
	if c.denied != nil {
		c.denied.Claim(c.process.Mark())
	}
	started := remote.Message{Started: &struct{}{}}
	if plan.Backend(c.report.Backend) == plan.Unconfined {
		c.notice(unconfinedWarning)
	}
	if master := c.process.Terminal(); master != nil {
		started.Files, files = []*os.File{master}, append(files, master)
	}
	_ = c.conn.Send(started) // if it is gone, attend finds that out
	return nil
}

func arrangeStreams(run *remote.Run, files []*os.File) (streams [3]*os.File, err error) {
	for i := range streams {
		if run.Terminal != nil && run.Terminal.Streams[i] {
			continue
		}
		if len(files) == 0 || len(run.Args) == 0 || terminal.Is(files[0]) {
			return streams, errors.New("a command needs a program, and three streams of which none is the user's own terminal")
		}
		streams[i], files = files[0], files[1:]
	}
	return streams, checkStreams(streams)
}

func explainStart(err error, p *plan.Plan, program string) error {
	if rule := p.Rules.At(p.Dir); private.CauseOf(err) == private.CauseDir && rule.Access == plan.Private {
		return fmt.Errorf("%w: the sandbox has a %s of its own; start elsewhere with -C", err, rule.Path)
	}
	if private.CauseOf(err) == private.CauseFull && p.Limits.Pids+p.Limits.Memory > 0 {
		return fmt.Errorf("%w: the sandbox's processes have used up its --pids or --memory; `cordon down` ends them", err)
	}
	return explainHidden(err, p, program)
}

// endsAll lists the signals by which a user kills a client, and means all its work.
var endsAll = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT}

// attend records how the command ends, unless the sandbox is lost first.
func (c *hosted) attend(asked <-chan remote.Message, timeout time.Duration) (lost bool) {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	passed := map[syscall.Signal]bool{}
	for {
		select {
		case m, open := <-asked:
			switch wire.CloseAll(m.Files); {
			case !open, m.Signal != nil && syscall.Signal(*m.Signal) == unix.SIGKILL:
				c.report.EndBySignal(int(unix.SIGKILL))
				killRest(c.process)
				return false
			case m.Signal != nil:
				number := syscall.Signal(*m.Signal)
				passed[number] = true
				c.process.Signal(number, forwarded[number].reach)
			case m.Foreground != nil:
				c.process.Foreground()
			}
		case <-deadline:
			c.report.Outcome, c.report.ExitCode = report.Timeout, report.StatusTimeout
			terminate(c.process)
			killRest(c.process)
			return false
		case event, open := <-c.process.Events():
			if !open {
				return true
			}
			if !c.record(event) {
				c.tellStop(event.Code)
				continue
			}
			killer := syscall.Signal(c.report.Signal)
			if passed[unix.SIGTERM] || passed[killer] && slices.Contains(endsAll, killer) {
				terminate(c.process)
				killRest(c.process)
			}
			return false
		}
	}
}

// tellStop is silent while the client is behind: a command can stop any number of
// times, and must not fill the socket and so stop its own clock.
func (c *hosted) tellStop(signal int) {
	if unread, err := unix.IoctlGetInt(c.conn.Descriptor(), unix.SIOCOUTQ); err == nil && unread < 16<<10 {
		_ = c.conn.Send(remote.Message{Stopped: &signal}) // if it is gone, attend finds that out
	}
}

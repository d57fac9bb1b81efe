package session

import (
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// maxPendingEvents is room for one stop, the end, and Drained.
const maxPendingEvents = 3

type process struct {
	session  *Session
	id       private.CommandID
	events   chan backend.Event
	terminal *os.File
	mark     uint64
}

var _ interface {
	backend.Process
	backend.SharedProcess
	backend.TerminalProcess
} = (*process)(nil)

var privateScopes = map[backend.Scope]private.Scope{
	backend.ScopeCommand: private.ScopeCommand,
	backend.ScopeGroup:   private.ScopeGroup,
	backend.ScopeTree:    private.ScopeTree,
}

func (p *process) Signal(signal syscall.Signal, scope backend.Scope) {
	p.signal(signal, privateScopes[scope])
}

func (p *process) signal(signal syscall.Signal, scope private.Scope) {
	// If nsinit is gone, so is the command, and Events tells of that.
	_ = p.session.conn.Send(private.Message{Signal: &private.Signal{ID: p.id, Signal: signal, Scope: scope}})
}

func (p *process) Foreground() {
	_ = p.session.conn.Send(private.Message{Foreground: &private.Foreground{ID: p.id}})
}

func (p *process) Mark() uint64 { return p.mark }

func (p *process) Release() { p.session.remove(p.id) }

func (p *process) Terminal() *os.File { return p.terminal }

func (p *process) Events() <-chan backend.Event { return p.events }

// post never blocks: a command can stop any number of times, so a stop is
// dropped while an earlier one is unread.
func (p *process) post(event *private.Event) {
	status := syscall.WaitStatus(event.Status)
	switch {
	case event.Drained:
		p.events <- backend.Event{Kind: backend.Drained}
	case status.Exited():
		p.events <- backend.Event{Kind: backend.Exited, Code: status.ExitStatus()}
	case status.Signaled():
		p.events <- backend.Event{Kind: backend.Killed, Code: int(status.Signal())}
	case len(p.events) == 0:
		p.events <- backend.Event{Kind: backend.Stopped, Code: int(status.StopSignal())}
	}
}

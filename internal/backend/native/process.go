package native

import (
	"os/exec"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// drainTimeout bounds the wait for a tree that has been killed. It may hold zombies that nobody reaps.
const drainTimeout = 5 * time.Second

// A process implements backend.Process.
type process struct {
	tree    *tree
	events  chan backend.Event
	killed  chan struct{}
	drained chan struct{}
}

func start(cmd *exec.Cmd, limits plan.Limits) (*process, error) {
	t, err := startTree(cmd, limits)
	if err != nil {
		return nil, err
	}
	p := &process{
		tree:    t,
		events:  make(chan backend.Event, 2),
		killed:  make(chan struct{}, 1),
		drained: make(chan struct{}),
	}
	go func() {
		p.events <- t.wait()
		p.drain()
		close(p.drained)
		p.events <- backend.Event{Kind: backend.Drained}
		close(p.events)
	}()
	return p, nil
}

// drain polls, since neither system tells of the end of a descendant.
func (p *process) drain() {
	var giveUp <-chan time.Time
	for !p.tree.isEmpty() {
		select {
		case <-p.killed:
			giveUp = time.After(drainTimeout)
		case <-giveUp:
			return
		case <-time.After(5 * time.Millisecond):
			if giveUp != nil {
				p.tree.signal(syscall.SIGKILL) // A process may have forked meanwhile.
			}
		}
	}
}

func (p *process) end() {
	p.Signal(syscall.SIGKILL, backend.ScopeTree)
	<-p.drained
	p.tree.close()
}

func (p *process) Signal(signal syscall.Signal, scope backend.Scope) {
	select {
	case <-p.drained:
		return // Its pid may have been reused.
	default:
	}
	if scope == backend.ScopeCommand {
		p.tree.signalFirst(signal)
		return
	}
	p.tree.signal(signal)
	if signal == syscall.SIGKILL {
		select {
		case p.killed <- struct{}{}:
		default:
		}
	}
}

func (p *process) Events() <-chan backend.Event { return p.events }

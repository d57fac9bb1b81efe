// Package ask puts a sandbox's questions about new hosts to a person: on its terminal, and
// through a directory that `cordon ask` reads and no sandbox can see.
package ask

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// Limits keep a command from wearing a person down, and from waiting for nobody.
type Limits struct {
	// Unseen is how long a question waits for somebody to see it, and Seen how long it then waits for the answer.
	Unseen, Seen time.Duration
	// Again is how long a question that got no answer is not repeated.
	Again time.Duration
	// Open bounds the questions at one time, and Refusals those of a sandbox that may end in no.
	Open, Refusals int
}

// DefaultLimits are those of a sandbox.
var DefaultLimits = Limits{Unseen: 20 * time.Second, Seen: 2 * time.Minute, Again: time.Minute, Open: 8, Refusals: 100}

// An Answer is a person's.
type Answer string

// The answers.
const (
	No  Answer = "no"
	Yes Answer = "yes"
	// Always is Yes, for the workspace's later runs too.
	Always Answer = "always"
)

// ParseAnswer takes a whole line. So nothing that a command has the terminal send can pass for a yes.
func ParseAnswer(line string) Answer {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return Yes
	case "a", "always":
		return Always
	default:
		return No
	}
}

// A Question asks whether a sandbox may reach a host and port. Any goroutine may use it.
type Question struct {
	Target, Workspace string
	// MarkSeen says that a person has been shown the question, or told of it.
	MarkSeen func()
	// Reply does nothing once the question is over.
	Reply func(Answer)
	// IsOver is closed when the question has an answer, or has been given up.
	IsOver <-chan struct{}
}

// A Broker asks about each target once, however many connections wait for it.
type Broker struct {
	limits    Limits
	workspace string
	board     Board
	// save makes an answer of Always last.
	save      func(hostrule.Target)
	questions chan *Question
	ctx       context.Context
	cancel    context.CancelFunc
	asking    sync.WaitGroup
	// shown counts the open questions that the terminal has taken.
	shown atomic.Int32

	mu             sync.Mutex
	cases          map[hostrule.Target]*outcome
	open, refusals int
}

// An outcome is valid once isOver is closed.
type outcome struct {
	isOver  chan struct{}
	allowed bool
	// expires is set if nobody answered.
	expires time.Time
}

// NewBroker returns one for a sandbox. board may be empty.
func NewBroker(limits Limits, workspace string, board Board, save func(hostrule.Target)) *Broker {
	b := &Broker{limits: limits, workspace: workspace, board: board, save: save}
	b.questions = make(chan *Question)
	b.cases = map[hostrule.Target]*outcome{}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// Questions yields each open question once, to whoever has the sandbox's terminal.
func (b *Broker) Questions() <-chan *Question { return b.questions }

// Ask reports whether a person allows t.
func (b *Broker) Ask(ctx context.Context, t hostrule.Target) bool {
	o := b.find(t)
	if o == nil {
		return false
	}
	select {
	case <-o.isOver:
		return o.allowed
	case <-ctx.Done():
		return false
	}
}

// find returns the outcome for t, and starts the question if need be. Past the limits it returns nil.
func (b *Broker) find(t hostrule.Target) *outcome {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o := b.cases[t]; o != nil && (o.expires.IsZero() || time.Now().Before(o.expires)) {
		return o
	}
	if b.open >= b.limits.Open || b.refusals >= b.limits.Refusals || b.ctx.Err() != nil {
		return nil
	}
	o := &outcome{isOver: make(chan struct{})}
	b.cases[t] = o
	b.open++
	b.asking.Go(func() {
		answer := b.await(t, o.isOver)
		b.mu.Lock()
		defer b.mu.Unlock()
		switch answer {
		case Always:
			b.save(t)
			o.allowed = true
		case Yes:
			o.allowed = true
		case No:
			b.refusals++
		default:
			b.refusals++
			o.expires = time.Now().Add(b.limits.Again)
		}
		b.open--
		close(o.isOver)
	})
	return o
}

// await returns the first answer, or "" if none comes.
func (b *Broker) await(t hostrule.Target, isOver <-chan struct{}) Answer {
	answers := make(chan Answer, 1)
	deadline := time.NewTimer(b.limits.Unseen)
	q := &Question{Target: t.String(), Workspace: b.workspace, IsOver: isOver}
	q.MarkSeen = sync.OnceFunc(func() { deadline.Reset(b.limits.Seen) })
	q.Reply = func(answer Answer) {
		select {
		case answers <- answer:
		default:
		}
	}
	posting := b.board.post(q)
	defer posting.remove()
	poll := time.NewTicker(PollInterval)
	defer poll.Stop()
	for terminal := b.questions; ; {
		select {
		case terminal <- q:
			terminal = nil
			b.shown.Add(1)
			defer b.shown.Add(-1)
		case <-poll.C:
			if terminal != nil && b.isPersonBusy() {
				q.MarkSeen()
			}
			posting.check(q)
		case answer := <-answers:
			return answer
		case <-deadline.C:
			return ""
		case <-b.ctx.Done():
			return ""
		}
	}
}

// isPersonBusy reports whether the terminal shows a question, behind which the others wait their turn.
func (b *Broker) isPersonBusy() bool { return b.shown.Load() > 0 }

// Close gives up the open questions.
func (b *Broker) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.asking.Wait()
}

// Package approval decides whether an agent's command runs, asks a person where
// it must, and runs it in cordon's sandbox.
//
// Like package sandbox it is pure Go, and starts the cordon binary. Nothing runs
// unconfined unless a person chooses just that.
package approval

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// DefaultMaxOutput is how many bytes of each stream a Result keeps, unless Options say.
const DefaultMaxOutput = 64 << 10

// Options describe a Gate. The zero value runs harmless commands, and refuses all others.
type Options struct {
	// Policy shapes the sandbox, and its Approval the decisions. It is laid over
	// the user's own file.
	Policy policy.Policy
	// PolicyFiles and Binary are as in sandbox.Cmd.
	PolicyFiles []string
	Binary      string
	// Dir is the directory that the workspace is found from, and that commands start in
	// unless they say otherwise. Empty means the caller's.
	Dir string
	// Ask puts a question to a person. Nil stands for nobody. It may be called from
	// several goroutines, with the context of each Run.
	Ask func(context.Context, Question) (Answer, error)
	// AskOnFailure offers a retry after a denial, as the mode on-failure always does.
	AskOnFailure bool
	// Share runs commands in one sandbox, where /tmp and background processes last
	// until Close. One that is read-only, or has more permissions, gets a fresh one.
	Share bool
	// MaxOutput is how many bytes of each stream are kept: the first and the last.
	MaxOutput int
	// DefaultTimeout is for a command to which neither its Request nor a policy gives one.
	DefaultTimeout time.Duration
}

// A Request is one command.
type Request struct {
	// Args holds the program and its arguments, or a call of apply_patch.
	Args []string
	// Dir is the working directory, from the Gate's. If it is missing, the workspace is.
	Dir string
	// Timeout may be shorter than a policy's, but not longer.
	Timeout time.Duration
	// Allow asks for more permissions, in the flags that a Denial names. That always
	// needs a person's yes, for which Justification gives the agent's reason.
	Allow         []string
	Justification string

	// Stdin is the null device if it is nil. A retry gets it from the start again, for
	// which one that cannot seek is read ahead.
	Stdin io.Reader
	// Stdout and Stderr, if set, get what the Result keeps, and its first half as it
	// comes. A terminal is the command's own to use, and then nothing is kept.
	Stdout, Stderr io.Writer
}

// A Gate stands between an agent and its commands. Its methods may be called from
// any number of goroutines.
type Gate struct {
	options   Options
	rules     policy.Approval
	timeout   time.Duration
	workspace string
	memory    memory

	mu     sync.Mutex
	shared *sandbox.Sandbox
	closed bool
}

// New reads the user's policy, and fixes the workspace. ctx bounds only that.
func New(ctx context.Context, options Options) (*Gate, error) {
	if options.MaxOutput < 0 || options.DefaultTimeout < 0 {
		return nil, errors.New("approval: MaxOutput or DefaultTimeout is negative")
	}
	g := &Gate{options: options}
	found, err := g.fresh(ctx, nil, options.Dir).Resolve(".")
	if err != nil {
		return nil, err
	}
	g.workspace = found.Workspace
	g.timeout = time.Duration(found.Policy.Limits.Timeout)
	g.rules = found.Policy.Approval
	g.rules.Mode = cmp.Or(g.rules.Mode, policy.ModeSuggest)
	// The workspace is fixed here, or each command's directory would choose its own.
	g.options.Policy.Files.Workspace = found.Workspace
	g.options.Dir = found.Paths[0].Real
	g.options.Binary = found.Binary
	g.options.MaxOutput = cmp.Or(options.MaxOutput, DefaultMaxOutput)
	g.options.AskOnFailure = g.rules.Mode == policy.ModeOnFailure ||
		options.AskOnFailure && g.rules.Mode != policy.ModeNever
	return g, nil
}

// Workspace returns the real path of the writable directory.
func (g *Gate) Workspace() string { return g.workspace }

// Check returns the decision on r, and neither asks nor runs it.
func (g *Gate) Check(ctx context.Context, r Request) (Verdict, error) {
	c, err := g.decide(ctx, r)
	return c.Verdict, err
}

// Run decides on r, asks if need be, and runs it. A command that is refused, that
// fails or that times out has a Result and no error. The end of ctx ends all that it
// started, and gives an empty Result. Any other error means that it never ran.
func (g *Gate) Run(ctx context.Context, r Request) (Result, error) {
	result, err := g.run(ctx, r)
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	return result, err
}

func (g *Gate) run(ctx context.Context, r Request) (Result, error) {
	c, err := g.decide(ctx, r)
	switch {
	case err != nil:
		return Result{}, err
	case c.malformed:
		return c.malformedPatch(), nil
	case c.Decision == Reject:
		return c.refuse(ErrorRejected, c.Reason), nil
	case c.Decision == Ask:
		answer, err := g.ask(ctx, c, c.question())
		if !answer.Choice.approves() {
			return c.declined(answer, err), nil
		}
		g.approve(c, answer, c.allow)
	}
	return g.try(ctx, c)
}

// try runs c, and again for as long as a person allows more.
func (g *Gate) try(ctx context.Context, c *call) (Result, error) {
	if c.patch != nil {
		c.Stdin = strings.NewReader(c.patch.String())
	}
	c.input = newInput(c.Stdin, g.options.AskOnFailure)
	defer c.input.close()
	result, err := g.execute(ctx, c)
	for retries := 0; retries < maxRetries && err == nil; retries++ {
		offer, offered := g.offerRetry(c, result)
		if !offered {
			break
		}
		if c.input.lost {
			return result.withNotice("no retry is offered, since its input was too long to keep"), nil
		}
		answer, askErr := g.ask(ctx, c, offer)
		if !answer.Choice.approves() {
			return result.withoutRetry(answer, askErr), nil
		}
		g.approve(c, answer, offer.Allow)
		again, retryErr := g.execute(ctx, c)
		if retryErr != nil {
			return result.withNotice("the retry did not start: " + Failure(retryErr).Metadata.Reason), nil
		}
		result = again
	}
	return result, err
}

// Close ends the shared sandbox, with all that runs in it. Its notices name what
// background processes left for the host to run, which is held.
func (g *Gate) Close() (notices []string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	if g.shared == nil {
		return nil, nil
	}
	return g.shared.Down()
}

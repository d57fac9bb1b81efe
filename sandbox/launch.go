package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/embed"
	"github.com/cordon-sandbox/cordon/report"
)

func (c *Cmd) launch() (execution, error) {
	if c.box != nil {
		return c.box.launch(c)
	}
	return c.startCordon("sandbox")
}

// startCordon starts the binary with a subcommand and its flags, and sends it the request.
func (c *Cmd) startCordon(words ...string) (*link, error) {
	request, err := c.request()
	if err != nil {
		return nil, err
	}
	cordon := &exec.Cmd{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
	if cordon.Path, err = c.findBinary(); err != nil {
		return nil, err
	}
	l, far, err := newLink(cordon)
	if err != nil {
		return nil, err
	}
	cordon.Args = slices.Concat([]string{"cordon"}, words, []string{"--" + embed.Flag, inherit(cordon, far)})
	if c.Dir != "" {
		cordon.Args = append(cordon.Args, "-C", c.Dir)
	}
	cordon.Args = append(append(cordon.Args, "--"), c.Args...)
	err = cordon.Start()
	if closeAll(far[:]); err != nil {
		l.close()
		return nil, err
	}
	c.Process = cordon.Process
	l.send(c.context(), request)
	return l, nil
}

func (c *Cmd) request() ([]byte, error) {
	if err := c.context().Err(); err != nil {
		return nil, err
	}
	policy, err := json.Marshal(c.Policy)
	if err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	// The encoder writes this escape only in place of a byte that it loses.
	if bytes.Contains(bytes.ReplaceAll(policy, []byte(`\\`), nil), []byte(`\ufffd`)) {
		return nil, errors.New("policy: a string in it is not UTF-8; Args, Env and Dir take any bytes")
	}
	request := embed.Request{Policy: c.Policy, Env: c.environ(), Denials: c.Denials, ReadOnly: c.ReadOnly, Approved: embed.IsApproved(c.context())}
	for _, file := range c.PolicyFiles {
		if file, err = absolute(file); err != nil {
			return nil, err
		}
		request.PolicyFiles = append(request.PolicyFiles, rawtext.String(file))
	}
	return json.Marshal(request)
}

func (c *Cmd) environ() []rawtext.String {
	if c.Env == nil {
		return rawtext.Convert[rawtext.String](os.Environ())
	}
	return rawtext.Convert[rawtext.String](lastOfEach(c.Env))
}

// lastOfEach drops a variable that a later entry sets again, as os/exec does.
func lastOfEach(env []string) []string {
	name := func(entry string) string {
		// On Windows a name may start with "=".
		return entry[:strings.IndexByte(entry[min(1, len(entry)):]+"=", '=')+min(1, len(entry))]
	}
	last := map[string]int{}
	for i, entry := range env {
		last[name(entry)] = i
	}
	kept := []string{}
	for i, entry := range env {
		if last[name(entry)] == i {
			kept = append(kept, entry)
		}
	}
	return kept
}

// A link is the caller's end of the pipes to cordon.
type link struct {
	cordon            *exec.Cmd
	requests, replies *os.File
	decoder           *json.Decoder
	last              embed.Reply
	unwatch           func() bool
}

func newLink(cordon *exec.Cmd) (l *link, far [2]*os.File, err error) {
	l = &link{cordon: cordon}
	if far[0], l.requests, err = os.Pipe(); err != nil {
		return nil, far, err
	}
	if l.replies, far[1], err = os.Pipe(); err != nil {
		return nil, far, errors.Join(err, far[0].Close(), l.requests.Close())
	}
	l.decoder = json.NewDecoder(l.replies)
	return l, far, nil
}

func (l *link) send(ctx context.Context, request []byte) {
	_, _ = l.requests.Write(request) // if cordon has ended, its reply or its status says why
	l.unwatch = context.AfterFunc(ctx, func() { l.requests.Close() })
}

func (l *link) started() bool {
	return l.decoder.Decode(&l.last) == nil && l.last.Started
}

func (l *link) signal(signal os.Signal) error {
	if signal != os.Kill {
		return l.cordon.Process.Signal(signal)
	}
	// This way cordon lives to report it.
	if l.requests.Close() != nil {
		return os.ErrProcessDone
	}
	return nil
}

func (l *link) finish() (*report.Report, error) {
	for l.last.Report == nil {
		if l.decoder.Decode(&l.last) != nil {
			break
		}
	}
	l.unwatch()
	l.close()
	err := l.cordon.Wait()
	if l.last.Report == nil {
		return lostReport(l.cordon.ProcessState, l.last.Started), err
	}
	return l.last.Report, err
}

func (l *link) close() {
	l.requests.Close()
	l.replies.Close()
}

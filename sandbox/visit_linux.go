package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

type door = *remote.Door

func openDoor(at remote.Address) (door, error) { return remote.Open(at) }

// A visit is a command in a Sandbox. It takes no process on the host.
type visit struct {
	door    door
	conn    *remote.Conn
	streams streams
	first   remote.Message
	unwatch func() bool

	// over keeps a late signal from the connection's next command.
	mu   sync.Mutex
	over bool
}

func (s *Sandbox) launch(c *Cmd) (execution, error) {
	fixed := c.Policy
	if fixed.Env, fixed.Limits.Timeout = (policy.Env{}), 0; !reflect.ValueOf(fixed).IsZero() || c.ReadOnly || c.Denials || c.PolicyFiles != nil {
		return nil, errors.New("policy: a command in a Sandbox takes only Env and Limits.Timeout; the rest is fixed by Open")
	}
	if c.hasTerminal() {
		return c.startCordon("in", s.Name) // which relays one of the command's own
	}
	dir, err := absolute(c.Dir)
	if err = cmp.Or(c.context().Err(), err); err != nil {
		return nil, err
	}
	run := &remote.Run{
		Args: rawtext.Convert[rawtext.String](c.Args), Env: c.environ(), Dir: rawtext.String(dir), Timeout: time.Duration(c.Policy.Limits.Timeout),
	}
	run.Adjust(c.Policy.Env)
	v := &visit{door: s.door}
	if v.conn, err = s.door.Take(); err != nil {
		return nil, err
	}
	if err := v.streams.open(c); err != nil {
		v.conn.Close()
		return nil, err
	}
	giveUp := context.AfterFunc(c.context(), v.conn.Hangup)
	v.first = v.conn.Ask(remote.Message{Run: run, Files: v.streams.given[:]})
	v.streams.handOver(v.first.Started != nil)
	if !giveUp() {
		v.conn.Close()
		return nil, errors.Join(c.context().Err(), v.streams.settle(func(*os.File) {}))
	}
	v.unwatch = context.AfterFunc(c.context(), func() { _ = v.signal(os.Kill) }) // it may have ended
	return v, nil
}

func (v *visit) started() bool { return v.first.Started != nil }

func (v *visit) signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok {
		return fmt.Errorf("sandbox: %v is no signal of this system", signal)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.over || v.conn.Send(remote.Message{Signal: new(int(number))}) != nil {
		return os.ErrProcessDone
	}
	return nil
}

func (v *visit) finish() (*report.Report, error) {
	defer v.door.GiveBack(v.conn)
	defer v.unwatch()
	result := v.first.Done
	for result == nil {
		if m, err := v.conn.Receive(); err == nil {
			result = m.Done
		} else if !errors.Is(err, wire.ErrUnknownKind) {
			v.conn.Hangup()
			result = remote.Lost()
		}
	}
	v.mu.Lock()
	v.over = true
	v.mu.Unlock()
	// With no reader, a server that was left running would die of its next line.
	return result, v.streams.settle(func(rest *os.File) {
		_ = v.conn.Send(remote.Message{Discard: &struct{}{}, Files: []*os.File{rest}}) // if the sandbox is gone, so is that server
	})
}

package supervisor

import (
	"context"
	"errors"
	"io/fs"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/router"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// makeRouter does nothing if the backend has no loopback. userPolicyFile is where an answer of "always" is saved.
func (in *Instance) makeRouter(userPolicyFile string) {
	p := in.plan.Load()
	var inside backend.Loopback
	if p.Routes.Hosts.AllowsAll {
		inside = backend.HostLoopback{}
	} else if networked, ok := in.sandbox.(backend.Networked); ok {
		inside = networked.Loopback()
	}
	if inside == nil {
		return
	}
	var asker func(context.Context, hostrule.Target) bool
	if p.Routes.Asks {
		in.broker = in.newBroker(p, userPolicyFile)
		asker = in.broker.Ask
	}
	in.router = router.New(inside, &in.journal, in.vault, asker)
}

// serveRoutes opens the proxy and the ports.
func (in *Instance) serveRoutes(rec *Recorder) error {
	if in.router == nil {
		return nil
	}
	in.serveLogins(in.plan.Load())
	in.onClose(func(rec *Recorder) {
		if in.broker != nil {
			in.broker.Close() // Otherwise the router would wait for the connections that a question holds.
		}
		rec.Notice(in.router.Close()...)
	})
	routes := in.plan.Load().Routes
	if err := in.router.Serve(routes); err != nil {
		return err
	}
	for _, port := range routes.PublishAnywhere {
		rec.Notice(notice.PortChosen(port, in.router.Chosen(port)))
	}
	return nil
}

func (in *Instance) newBroker(p *plan.Plan, userPolicyFile string) *ask.Broker {
	var board ask.Board
	if p.State != "" {
		board = ask.Board(p.State.Questions())
	}
	return ask.NewBroker(ask.DefaultLimits, p.Workspace, board, func(t hostrule.Target) {
		if err := saveHost(userPolicyFile, p.Workspace, policy.Host(t.String())); err != nil {
			in.journal.tell(notice.HostNotSaved(t.String(), err))
		}
	})
}

func saveHost(file, workspace string, host policy.Host) error {
	if file == "" {
		return errors.New("there is no home folder to keep a policy in")
	}
	text, err := textfile.Read(file, policy.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, err = policy.AddHost(text, workspace, host); err != nil {
		return err
	}
	return outfile.Replace(file, text)
}

// tell has a notice shown when each command that now runs has ended.
func (j *journal) tell(n report.Notice) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, log := range j.logs {
		log.notices = append(log.notices, n)
	}
}

// questions returns those that the command's own terminal may answer, or nil.
func (in *Instance) questions() <-chan *ask.Question {
	if in.broker == nil || in.name != "" {
		return nil
	}
	return in.broker.Questions()
}

// hideSecrets returns a command's arguments or variables with stand-ins, since a shell may have put a key there.
func (in *Instance) hideSecrets(words []string) []string {
	if in.vault == nil || in.backend == plan.Unconfined {
		return words
	}
	return in.vault.Secrets.All().HideAll(words)
}

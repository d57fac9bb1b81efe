package supervisor

import (
	"errors"
	"net/netip"
	"os"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/mediate/denials"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Listen serves the listener of a sandbox that no Instance has opened, and whose command writes to no guarded setting.
func Listen(sandbox backend.Sandbox, name plan.Backend, p *plan.Plan) error {
	in := &Instance{sandbox: sandbox, backend: name, layer: layer.New(p.State, p.RunID)}
	in.plan.Store(p)
	return in.listen()
}

// listen serves the sandbox's seccomp listener, if it has one. Linux allows only one, so all handlers share it.
func (in *Instance) listen() error {
	handlers := in.watchDenials()
	notifier, canListen := in.sandbox.(backend.Notifier)
	if !canListen || !notifier.Traps().Any() {
		return nil
	}
	// Only the calls that it does not perform are to be taken for denials.
	performers, err := in.mediateFiles(notifier.Traps())
	if err != nil {
		return err
	}
	handlers = append(performers, handlers...)
	handlers = append(handlers, notifier.Handlers()...)
	notifier.OnListener(func(listener *os.File, err error) {
		if in.journal.watching {
			in.journal.SetUnavailable(err)
		}
		if err != nil {
			return
		}
		go func() {
			// After a failure, the kernel refuses every trapped call.
			logrus.WithError(notify.Serve(listener, handlers)).Debug("the listener has closed")
		}()
	})
	return nil
}

// watchDenials returns the handlers that feed the journal.
func (in *Instance) watchDenials() []notify.Handler {
	if in.name == "" {
		// The only command's denials are read once the proxy has drained, so that none is missed.
		in.single.denials = in.journal.open()
		in.onClose(func(rec *Recorder) { in.journal.report(in.single.denials, rec) })
	}
	in.journal.watching = in.plan.Load().Denials
	notifier, canListen := in.sandbox.(backend.Notifier)
	switch {
	case canListen && in.backend != plan.Unconfined:
		return denials.Handlers(in.watched(notifier), notifier.Traps(), &in.journal)
	case !in.journal.watching:
	case !canListen:
		in.journal.SetUnavailable(errors.New("that needs Linux"))
	default:
		in.journal.SetUnavailable(errors.New("nothing confines the command"))
	}
	return nil
}

// watched describes the sandbox to the handlers.
func (in *Instance) watched(notifier backend.Notifier) denials.Sandbox {
	watched := denials.Sandbox{
		Plan:          in.plan.Load,
		Access:        notifier.Access,
		HasNamespaces: in.backend == plan.Container,
		Named:         in.name != "",
		Serves:        func(at netip.AddrPort) bool { return in.router != nil && in.router.Serves(at) },
	}
	if in.router != nil {
		watched.Target = in.router.Target
	}
	if networked, ok := in.sandbox.(backend.Networked); ok {
		if table, ok := networked.Loopback().(backend.PortTable); ok {
			watched.Listens = table.Listens
		}
	}
	return watched
}

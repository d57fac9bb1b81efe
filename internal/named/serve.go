package named

import (
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// An Opener is the client that asked for a sandbox.
type Opener struct {
	Conn *control.Conn
	// ID is that of its request.
	ID control.ID
	// Ready, if set, is called just before the opener is answered.
	Ready func()
}

// Refuse ends the opener's request with an error. If the opener is gone, there is nobody to tell.
func (o Opener) Refuse(err error) { _ = o.answer(nil, report.Failure(err)) }

// answer ends the opener's request. info is nil if the sandbox did not open.
func (o Opener) answer(info *control.SandboxInfo, result *report.Report) error {
	if o.Ready != nil {
		o.Ready()
	}
	if info != nil {
		if err := o.Conn.Send(control.KindOpened, o.ID, info); err != nil {
			return err
		}
	}
	return o.Conn.Send(control.KindDone, o.ID, result)
}

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// serve answers one connection.
func (h *host) serve(conn *remote.Conn) {
	m, err := conn.Receive()
	if m.Down != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.mourners = append(h.mourners, conn)
		h.end("`cordon down` ended it")
		return
	}
	defer conn.Close()
	switch {
	case errors.Is(err, wire.ErrUnknownKind), err == nil && m.Run == nil && m.Allow == nil:
		m = remote.Failed(fmt.Errorf("the sandbox %s does not know this request; it is run by cordon %s", h.Name, buildinfo.Version))
	case err != nil:
		m = remote.Failed(err)
	case m.Run != nil:
		h.runAll(conn, m)
		return
	case h.admit():
		m = h.allow(*m.Allow)
		h.dismiss()
	default:
		m = h.refusal()
	}
	_ = conn.Send(m) // it may be gone
}

// admit stops the idle clock until dismiss, unless the sandbox is ending.
func (h *host) admit() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ending != "" || len(h.ends) > 0 {
		return false
	}
	h.requests.Add(1)
	h.resting.Stop()
	if h.running++; h.idle != nil {
		h.idle.Stop()
	}
	return true
}

func (h *host) refusal() remote.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return remote.Failed(fmt.Errorf("%w: %s is ending, since %s", remote.ErrEnded, h.Name, cmp.Or(h.ending, "it was asked to")))
}

func (h *host) dismiss() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests.Done()
	if h.running--; h.running > 0 {
		return
	}
	if h.resting.Reset(restAfter); h.idle != nil {
		h.idle.Reset(h.IdleTimeout)
	}
}

// restAfter is the pause after which a sandbox gives back the memory that it can.
const restAfter = 500 * time.Millisecond

func (h *host) rest() {
	h.box.Rest()
	role.ReleaseMemory()
}

func (h *host) allow(more policy.Net) remote.Message {
	if more.Mode != "" || len(more.DenyHosts) > 0 {
		return remote.Failed(errors.New("a running sandbox takes hosts to allow, and ports; its other rules are fixed"))
	}
	if h.box.Built().Loopback == nil {
		return remote.Failed(fmt.Errorf("the sandbox %s runs in the %s backend, whose network is all or nothing", h.Name, h.built.Backend))
	}
	result := report.New()
	err := h.guards.widen(more, func(routes plan.Routes, all policy.Net) error {
		if err := h.router.open(routes); err != nil {
			return err
		}
		h.claim.Info.Net = all
		if err := h.claim.Save(); err != nil {
			result.Notices = append(result.Notices, "`cordon status` will not show this: "+err.Error())
		}
		return nil
	})
	if err != nil {
		return remote.Failed(err)
	}
	result.Outcome = report.Exited
	return remote.Message{Done: result}
}

//go:build cgo

package runtime

import (
	"cmp"
	"errors"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/specs"
)

// maxSetAsideNotices keeps a command that plants a file in a loop from filling memory.
const maxSetAsideNotices = 10

func (s *sandbox) checkGuards() error {
	return errors.Join(s.view.Renew(), s.setAside())
}

func (s *sandbox) setAside() (failed error) {
	for _, path := range s.extras.SetAside {
		moved, err := setAside(path)
		if failed = cmp.Or(failed, err); moved != nil && len(s.ended.SetAside) < maxSetAsideNotices {
			s.ended.SetAside = append(s.ended.SetAside, *moved)
		}
	}
	return failed
}

// guard returns the answer to a request.
func (s *sandbox) guard(request *private.Guard) private.Message {
	if err := cmp.Or(s.tighten(request), s.checkGuards()); err != nil {
		return private.Message{Failed: private.Because(private.CauseOther, err)}
	}
	checked := &private.Checked{SetAside: s.ended.SetAside, OOMKills: s.limits.OOMKills()}
	s.ended.SetAside = nil
	return private.Message{Checked: checked}
}

func (s *sandbox) tighten(request *private.Guard) error {
	added, err := specs.Decode(request.Spec)
	if err != nil {
		return err
	}
	if err := s.view.Underlay(rawtext.Convert[string](request.Roots)); err != nil {
		return err
	}
	for _, path := range request.Drop {
		s.view.Forget(string(path))
	}
	extras := orZero(added.Cordon)
	s.extras.SetAside = extras.SetAside
	if err := s.view.Pin(extras.Pins); err != nil || len(added.Mounts) == 0 {
		return err
	}
	spec := *s.spec
	spec.Mounts = added.Mounts
	config, err := sandboxConfig(&spec, s.stage.rootfs)
	if err != nil {
		return err
	}
	for _, mount := range config.Mounts {
		if err := s.view.Restrict(mount); err != nil {
			return err
		}
	}
	return nil
}

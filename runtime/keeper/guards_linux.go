//go:build cgo

package keeper

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/specs"
)

const (
	// pollInterval is the time between checks where dnotify does not work.
	pollInterval = 50 * time.Millisecond
	// After a check, the keeper pauses for pauseFactor times as long as it took. That keeps a busy
	// directory from using more than a twentieth of a processor.
	pauseFactor = 19
	// maxPause keeps a command from stretching the pause by making checks slow.
	maxPause = 5 * time.Millisecond
)

// keepGuards checks the guards at once, and again whenever a guarded path or a directory above one may
// have been replaced, or a path to set aside may have been written. Between checks it runs jobs, which
// may change the guards. It returns when a check fails or stop is closed.
func (s *sandbox) keepGuards(jobs <-chan func(), stop <-chan struct{}) error {
	watcher := dirWatcher{}
	watcher.setPaths(append(s.view.Guarded(), s.checkouts.copies()...), s.extension.SetAside)
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGIO)
	var ticks <-chan time.Time
	for {
		began := time.Now()
		if err := watcher.refresh(); err != nil && ticks == nil {
			logrus.WithError(err).Debug("polling the guards")
			ticks = time.Tick(pollInterval)
		}
		if err := s.checkGuards(); err != nil {
			return err
		}
		s.checkouts.renewCopies()
		var job func()
		select {
		case <-stop:
			return nil
		case job = <-jobs:
		case <-time.After(min(pauseFactor*time.Since(began), maxPause)):
			// A change during the pause is still waiting in its channel.
			select {
			case <-stop:
				return nil
			case job = <-jobs:
			case <-changes:
			case <-ticks:
			}
		}
		if job != nil {
			job()
			watcher.setPaths(append(s.view.Guarded(), s.checkouts.copies()...), s.extension.SetAside)
		}
	}
}

// checkGuards does both of its steps, even if the first fails.
func (s *sandbox) checkGuards() error {
	return errors.Join(s.view.Renew(), s.setAsideAll())
}

func (s *sandbox) answer(request private.Message) private.Message {
	if request.Guard != nil {
		return s.answerGuard(request.Guard)
	}
	if err := s.changeView(request.View); err != nil {
		return private.Message{Failed: private.Because(private.CauseOther, err)}
	}
	return private.Message{Checked: &private.Checked{}}
}

func (s *sandbox) changeView(request *private.View) error {
	if request.Grant != nil {
		return s.grant(request.Grant)
	}
	forgotten := rawtext.Convert[string](request.Forget)
	for _, path := range forgotten {
		s.view.Forget(path)
	}
	s.extension.SetAside = slices.DeleteFunc(s.extension.SetAside, func(path string) bool {
		return slices.Contains(forgotten, path)
	})
	// A guard comes first, so that it is there when the file on top of it goes.
	err := s.view.Renew()
	for _, file := range request.Hide {
		err = errors.Join(err, s.view.HideFile(string(file.Path), string(file.Source)))
	}
	for _, file := range request.Show {
		err = errors.Join(err, s.view.ShowFile(string(file.Path), string(file.Source)))
	}
	return err
}

// answerGuard adds the guards that a request names, checks all of them, and returns the answer.
func (s *sandbox) answerGuard(request *private.Guard) private.Message {
	addErr := s.addGuards(request)
	checkErr := s.checkGuards() // The old guards need their check either way.
	switch {
	case addErr != nil:
		return private.Message{Failed: private.Because(private.CauseOther, addErr)}
	case checkErr != nil:
		return private.Message{Failed: private.Because(private.CauseOther, checkErr)}
	}
	checked := &private.Checked{SetAside: s.ended.SetAside, OOMKills: s.limits.Cgroup().OOMKills()}
	checked.Git = s.checkouts.update(s.extension.Checkouts)
	s.ended.SetAside = nil
	return private.Message{Checked: checked}
}

func (s *sandbox) addGuards(request *private.Guard) error {
	added, err := specs.Decode(request.Spec)
	if err != nil {
		return err
	}
	if err := s.view.PrepareLatePins(rawtext.Convert[string](request.Roots)); err != nil {
		return err
	}
	for _, path := range request.Drop {
		s.view.Forget(string(path))
	}
	extension := extensionOf(added)
	s.extension.SetAside = extension.SetAside
	s.extension.Checkouts = extension.Checkouts
	if err := s.view.Pin(extension.Pins); err != nil {
		return err
	}
	if len(added.Mounts) == 0 {
		return nil
	}
	mounts, err := s.parseMounts(added)
	if err != nil {
		return err
	}
	for _, mount := range mounts {
		if err := s.view.Restrict(mount); err != nil {
			return err
		}
	}
	return nil
}

func (s *sandbox) grant(encoded []byte) error {
	added, err := specs.Decode(encoded)
	if err != nil {
		return err
	}
	mounts, err := s.parseMounts(added)
	if err != nil {
		return err
	}
	extension := extensionOf(added)
	s.extension.SetAside = append(s.extension.SetAside, extension.SetAside...)
	return s.view.Grant(mounts, extension.Pins)
}

// parseMounts puts them in the sandbox's own spec, since libcontainer parses options only as part of a whole one.
func (s *sandbox) parseMounts(added *specs.Spec) ([]*configs.Mount, error) {
	spec := *s.spec
	spec.Mounts = added.Mounts
	config, err := containerConfig(&spec)
	if err != nil {
		return nil, err
	}
	return config.Mounts, nil
}

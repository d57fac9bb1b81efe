//go:build cgo

package keeper

import (
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/limits"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/view"
	"github.com/cordon-sandbox/cordon/specs"
)

// errOtherContainer says that no container was started, or that the one of the outline has been given up.
var errOtherContainer = errors.New("the spec needs another container than its outline")

// A division is a spec, divided among those who carry it out.
type division struct {
	// config and process are libcontainer's. The process lacks its files.
	config  *configs.Config
	process *libcontainer.Process
	layout  view.Layout
	// resources are for package limits, since libcontainer cannot fall back where there is no cgroup.
	resources *cgroups.Resources
}

func divide(spec *specs.Spec) (d division, err error) {
	if d.config, err = containerConfig(spec); err != nil {
		return d, err
	}
	d.resources, d.config.Cgroups.Resources = d.config.Cgroups.Resources, &cgroups.Resources{}
	if spec.Process.User.UID != 0 {
		// No cgroup can be made there, and libcontainer need not look up the caller's own in each hierarchy.
		d.config.Cgroups.Parent = "/"
	}
	d.config.Namespaces.Add(configs.NEWNS, "/proc/self/ns/mnt")
	d.layout = view.TakeLayout(d.config, extensionOf(spec))
	d.process, err = initProcess(spec)
	return d, err
}

// hasSameContainer reports whether the two differ only in the mounts that the keeper makes.
func (d division) hasSameContainer(other division) bool {
	d.layout, other.layout = view.Layout{}, view.Layout{}
	return reflect.DeepEqual(d, other)
}

// startEarly starts the container of an outline while the supervisor works out the spec. Its init gets no
// further than its namespaces unless the spec turns out to need just that container.
func (s *sandbox) startEarly(
	outline []byte, receive func() (*request, error), initSocket *os.File,
) (*libcontainer.Container, error) {
	if outline == nil {
		return nil, errOtherContainer
	}
	spec, err := specs.Decode(outline)
	if err != nil {
		return nil, err
	}
	started, err := divide(spec)
	if err != nil {
		return nil, err
	}
	return s.start(started, initSocket, func() error {
		r, err := receive()
		if err != nil {
			return err
		}
		// libcontainer may be changing its copy.
		expected, expectedErr := divide(spec)
		needed, err := divide(r.spec)
		if errors.Join(expectedErr, err) != nil || !needed.hasSameContainer(expected) {
			logrus.Debug(errOtherContainer)
			return errOtherContainer
		}
		s.accept(r, needed)
		return s.buildView(needed.layout)
	})
}

func (s *sandbox) startLate(receive func() (*request, error), initSocket *os.File) (*libcontainer.Container, error) {
	if s.view != nil {
		unmountRootfs()
		if err := errors.Join(s.view.Release(), os.RemoveAll(containerStateDir)); err != nil {
			return nil, err
		}
		s.view = nil
	}
	r, err := receive()
	if err != nil {
		return nil, err
	}
	needed, err := divide(r.spec)
	if err != nil {
		return nil, err
	}
	s.accept(r, needed)
	return s.start(needed, initSocket, func() error { return s.buildView(needed.layout) })
}

func (s *sandbox) accept(r *request, d division) {
	s.spec, s.extension = r.spec, extensionOf(r.spec)
	s.limits = limits.Prepare(d.resources, r.caller)
}

// start calls mount while libcontainer's init starts. The init joins the keeper's mount namespace, and waits
// for a byte on a pipe before it takes a copy of the mounts. If they fail, the pipe closes empty and the init exits.
func (s *sandbox) start(d division, initSocket *os.File, mount func() error) (_ *libcontainer.Container, err error) {
	if s.view, err = view.New(stageDir, rootfsDir, d.config.Readonlyfs); err != nil {
		return nil, err
	}
	if err := makeCgroupsReadOnly(); err != nil {
		return nil, err
	}
	mountsReady, announce, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer mountsReady.Close()
	built := make(chan error)
	go func() {
		err := mount()
		if err == nil {
			_, err = announce.Write([]byte{1})
		}
		announce.Close()
		logrus.Debug("step: the mounts are made")
		built <- err
	}()
	container, createErr := s.create(d, initSocket, mountsReady)
	// Failed mounts make the init fail too, so their error is the one to report.
	if err := <-built; err != nil {
		return nil, err
	}
	return container, createErr
}

// create has libcontainer make the container, and leaves PID 1 waiting to execute nsinit.
func (s *sandbox) create(d division, initSocket, mountsReady *os.File) (*libcontainer.Container, error) {
	executable, err := sealedExecutable()
	if err != nil {
		return nil, fmt.Errorf("seal cordon's binary: %w", err)
	}
	defer executable.Close()
	d.process.ExtraFiles = []*os.File{initSocket, executable, mountsReady} // nsinit expects this order.
	container, err := libcontainer.Create(containerStateDir, d.config.Cgroups.Name, d.config)
	if err != nil {
		return nil, withCause(err)
	}
	if err := container.Start(d.process); err != nil {
		return nil, withCause(err)
	}
	s.init = d.process
	return container, nil
}

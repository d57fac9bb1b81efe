//go:build cgo

package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/utils"

	"github.com/cordon-sandbox/cordon/specs"
)

// ExecOptions are the settings of one more process in a container.
type ExecOptions struct {
	Attachment
	// Cgroups names sub-cgroups to run in, each as [CONTROLLER[,CONTROLLER]:]PATH.
	Cgroups []string
	// IgnorePaused starts the process in a paused container, once that resumes.
	IgnorePaused bool
}

// SpecProcess returns the process of the container's spec file, for the caller to change and pass to Exec.
func (r Runtime) SpecProcess(id string) (*specs.Process, error) {
	_, rec, err := r.loadForExec(id)
	if err != nil {
		return nil, err
	}
	spec, err := specs.Load(rec.Spec)
	if err != nil {
		return nil, err
	}
	if err := spec.Process.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", rec.Spec, err)
	}
	spec.Process.Landlock = nil // Exec takes it from the record.
	return spec.Process, nil
}

// Exec runs a process in a container, under the container's Landlock rules and
// its own. Unless it detaches, it returns the exit status.
func (r Runtime) Exec(id string, process *specs.Process, options ExecOptions) (int, error) {
	container, rec, err := r.loadForExec(id)
	if err != nil {
		return 0, err
	}
	status, err := container.Status()
	switch {
	case err != nil:
		return 0, aboutID(id, err)
	case status == libcontainer.Stopped:
		return 0, fmt.Errorf("%s: cannot exec in a stopped container", id)
	case status == libcontainer.Paused && !options.IgnorePaused:
		return 0, fmt.Errorf("%s: cannot exec in a paused container; resume it, or pass --ignore-paused", id)
	}
	if err := process.Check(); err != nil {
		return 0, err
	}
	l, err := newLaunch(process, options.Attachment, nil)
	if err != nil {
		return 0, err
	}
	l.container = container
	l.stateDir = r.stateDir(id)
	l.startsAtOnce = true
	_, annotations := utils.Annotations(container.Config().Labels)
	if l.layers, err = landlockLayers(annotations, rec.Landlock, process.Landlock); err != nil {
		return 0, err
	}
	if l.process.SubCgroupPaths, err = parseSubCgroups(options.Cgroups); err != nil {
		return 0, err
	}
	defer l.finish()
	if err := l.start(container.Run); err != nil || options.Detach {
		return 0, err
	}
	return l.wait()
}

func (r Runtime) loadForExec(id string) (*libcontainer.Container, record, error) {
	container, err := r.load(id)
	if err != nil {
		return nil, record{}, err
	}
	rec, err := r.readRecord(id)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s was created by another runtime; use that one", id)
	}
	return container, rec, err
}

// parseSubCgroups maps controllers to paths, with "" for all of them.
func parseSubCgroups(entries []string) (map[string]string, error) {
	paths := map[string]string{}
	for _, entry := range entries {
		controllers, path, named := strings.Cut(entry, ":")
		if !named && len(entries) == 1 {
			return map[string]string{"": entry}, nil
		}
		for controller := range strings.SplitSeq(controllers, ",") {
			if _, repeated := paths[controller]; !named || controller == "" || repeated {
				return nil, fmt.Errorf("--cgroup %s: give one PATH, or CONTROLLER:PATH once for each controller", entry)
			}
			paths[controller] = path
		}
	}
	return paths, nil
}

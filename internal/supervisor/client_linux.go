package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/policy"
)

// An obituary is the error for a sandbox that has ended, and is cleaned up now.
type obituary string

func (o obituary) Error() string { return string(o) + "; `cordon up` makes a new one" }

// find returns the way to a sandbox of any release.
func find(name string) (*remote.Door, remote.Info, error) {
	if err := named.CheckName(name); err != nil {
		return nil, remote.Info{}, err
	}
	r := register()
	info, _ := r.Read(name) // without a record there is no address, and List says why
	door, closed := remote.Open(info.Address)
	if closed == nil {
		return door, info, nil
	}
	up, obituaries, err := r.List(name)
	var names []string
	for _, other := range up {
		names = append(names, other.Name)
	}
	switch {
	case err != nil:
		err = explainClosed(err)
	case len(obituaries) > 0:
		err = obituary(obituaries[0])
	case isInside() && (r.Folder == "" || slices.Contains(names, name)):
		err = errInside
	case slices.Contains(names, name) && errors.Is(closed, fs.ErrPermission):
		err = fmt.Errorf("the sandbox %s is closed to this process, which is confined, or has another group or fewer rights than the one that made it", name)
	case slices.Contains(names, name):
		err = fmt.Errorf("the sandbox %s cannot be reached: it is ending, it runs in another container or on another host, or its record is damaged; "+
			"removing %s ends it", name, filepath.Join(r.Folder.Sandboxes(), name))
	case len(names) > 0:
		err = fmt.Errorf("no sandbox is called %s; these are up: %s", name, strings.Join(names, ", "))
	default:
		err = fmt.Errorf("no sandbox is called %s, or it has ended; none is up, and `cordon up NAME` makes one", name)
	}
	return nil, info, err
}

// findOwn refuses a sandbox of another release, whose walls are that one's.
func findOwn(name string) (*remote.Door, error) {
	door, info, err := find(name)
	if err == nil && (info.Version != buildinfo.Version || info.Address.Protocol != remote.Version) {
		door.Close()
		return nil, fmt.Errorf("the sandbox %s was made by another version of cordon (%.40s, and this is %s); end it with `cordon down %[1]s`, and bring it up again",
			name, cmp.Or(info.Version, "unknown"), buildinfo.Version)
	}
	return door, err
}

// Allow adds hosts and ports to a named sandbox.
func Allow(name string, more policy.Net) (notices []string, err error) {
	door, err := findOwn(name)
	if err != nil {
		return nil, err
	}
	defer door.Close()
	result, err := door.Request(remote.Message{Allow: &more})
	if err != nil {
		return nil, err
	}
	return result.Notices, nil
}

// Down ends a named sandbox of any release, and returns once nothing is left of it.
func Down(name string) (notices []string, err error) {
	door, info, err := find(name)
	if ended, ok := errors.AsType[obituary](err); ok {
		return []string{string(ended)}, nil
	} else if err != nil {
		return nil, err
	}
	defer door.Close()
	result, err := door.Down(info)
	if err == nil {
		return result.Notices, nil
	} else if !errors.Is(err, remote.ErrEnded) {
		return nil, err
	}
	return awaitRelease(name, info.PID)
}

func awaitRelease(name string, pid int) (obituaries []string, err error) {
	for deadline := time.Now().Add(2 * remote.DownPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		up, obituaries, err := register().List(name)
		if err != nil || !slices.ContainsFunc(up, func(other remote.Info) bool { return other.Name == name && other.PID == pid }) {
			return obituaries, err
		}
	}
	return nil, fmt.Errorf("the sandbox %s does not end; its supervisor is process %d", name, pid)
}

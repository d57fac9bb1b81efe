package named

import (
	"fmt"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// Status is List, with the ports and processes of each sandbox that tells them.
func Status() (up []control.SandboxInfo, ended []report.Notice, err error) {
	up, ended, err = List()
	var asking sync.WaitGroup
	for i, recorded := range up {
		asking.Go(func() {
			dialer, err := findCurrent(recorded.Name)
			if err != nil {
				return
			}
			defer dialer.Close()
			if dialer.IsStopped() {
				return
			}
			if now, err := dialer.Status(); err == nil {
				up[i] = now
			}
		})
	}
	asking.Wait()
	return up, ended, err
}

// Around returns the name of the one sandbox whose workspace holds a real path.
func Around(dir string) (string, error) {
	up, _, err := List()
	if err != nil {
		return "", err
	}
	var names []string
	for _, info := range up {
		if info.Workspace != "" && paths.Within(dir, info.Workspace) {
			names = append(names, info.Name)
		}
	}
	switch len(names) {
	case 1:
		return names[0], nil
	case 0:
		return "", report.WithCode(report.CodeNoSandbox,
			fmt.Errorf("no sandbox runs in %s; name one of those that `cordon status` lists", dir))
	default:
		return "", control.BadRequest("several sandboxes run here; name one of %s", strings.Join(names, ", "))
	}
}

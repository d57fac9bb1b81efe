package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

// Hosting says how a named sandbox is to be kept up.
type Hosting struct {
	Name string
	// IdleTimeout ends it once no command has run for so long, and OwnerPID with
	// that process. Zero is never.
	IdleTimeout time.Duration
	OwnerPID    int
	// Ready is called once, with the report of the set-up and, if that worked, the
	// sandbox. Its error ends the sandbox.
	Ready func(*report.Report, *remote.Info) error
}

func register() named.Register { return named.Register{Folder: plan.ThisHost("").StateDir()} }

// Status lists the named sandboxes that are up, and says what became of those that were.
func Status() (up []remote.Info, obituaries []string, err error) {
	r := register()
	if r.Folder == "" && isInside() {
		return nil, nil, errInside
	}
	up, obituaries, err = r.List("")
	return up, obituaries, explainClosed(err)
}

// Show tells the user the notices of a report that another process made.
func (s *Supervisor) Show(result *report.Report) {
	for _, notice := range result.Notices {
		if notice == unconfinedWarning {
			s.Warn(notice)
		} else {
			s.Notify(notice)
		}
	}
}

var errInside = errors.New("named sandboxes cannot be reached from inside a sandbox")

func isInside() bool { return os.Getenv(plan.SandboxVariable) != "" }

// explainClosed puts the reason in the place of a failure to read the register.
func explainClosed(err error) error {
	if errors.Is(err, fs.ErrPermission) && isInside() {
		return errInside
	}
	return err
}

//go:build cgo

package nonamespace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// makeScratch makes the private directory, if it can in one that no other sandbox can read.
func (s *sandbox) makeScratch(p *plan.Plan) error {
	parents := []string{"/tmp", "/var/tmp", "/dev/shm"}
	if named, err := filepath.EvalSymlinks(os.Getenv("TMPDIR")); err == nil && filepath.IsAbs(named) {
		at := 0
		if p.Rules.At(named).Access != plan.Private {
			at = len(parents)
		}
		parents = slices.Insert(parents, at, named)
	}
	var failed error
	for _, parent := range parents {
		parent, err := filepath.EvalSymlinks(parent)
		dir := string(backend.NewScratch(parent))
		if err == nil {
			err = s.conn.Send(private.Message{Scratch: &private.Scratch{Path: rawtext.String(dir)}})
		}
		if err == nil {
			err = os.Mkdir(dir, 0o700)
		}
		if err == nil {
			s.scratch = dir
			return os.Chmod(dir, 0o700) // whatever the umask
		}
		failed = errors.Join(failed, err)
	}
	return fmt.Errorf("make a private folder: %s; point TMPDIR at a folder that you can write", strings.ReplaceAll(failed.Error(), "\n", ", "))
}

//go:build cgo

package nonamespace

import (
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

// makeScratch makes the private directory, preferably in one that no other sandbox can read.
func (s *sandbox) makeScratch(p *plan.Plan) error {
	parents := []string{"/tmp", "/var/tmp", "/dev/shm"}
	if tmpdir, err := filepath.EvalSymlinks(os.Getenv("TMPDIR")); err == nil && filepath.IsAbs(tmpdir) {
		if p.Rules.At(tmpdir).Access == plan.Private {
			parents = slices.Insert(parents, 0, tmpdir)
		} else {
			parents = append(parents, tmpdir)
		}
	}
	var failures []string
	for _, parent := range parents {
		if err := s.makeScratchIn(parent); err != nil {
			failures = append(failures, err.Error())
			continue
		}
		return os.Chmod(s.scratch, 0o700) // The umask may have taken some of these bits.
	}
	return fmt.Errorf("make a private folder: %s; point TMPDIR at a folder that you can write",
		strings.Join(failures, ", "))
}

func (s *sandbox) makeScratchIn(parent string) error {
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return err
	}
	dir := string(backend.NewScratch(parent))
	// The reaper learns the name first, so that it removes the directory even if the supervisor is killed.
	if err := s.conn.Send(private.Message{Scratch: &private.Scratch{Path: rawtext.String(dir)}}); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	s.scratch = dir
	return nil
}

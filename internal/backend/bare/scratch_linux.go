//go:build cgo

package bare

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/protocol"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
)

// privateVariables all lead to the one private folder. Only the first is set if it was not.
var privateVariables = []string{"TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"}

// makeScratch makes the private folder, if it can in one that no other sandbox can read.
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
		dir := filepath.Join(parent, "cordon-"+strings.ToLower(rand.Text()[:10]))
		if err == nil {
			err = s.conn.Send(protocol.Message{Scratch: &protocol.Scratch{Path: rawtext.String(dir)}})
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

func (s *sandbox) copyPath(c plan.Copy) string { return filepath.Join(s.scratch, ".settings", c.Name) }

// furnish writes the Plan's copies to the private folder.
func (s *sandbox) furnish(p *plan.Plan) error {
	for _, c := range p.Copies {
		path := s.copyPath(c)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(c.Text), 0o600)); err != nil {
			return fmt.Errorf("copy settings without their secrets: %w", err)
		}
	}
	return nil
}

// leadToScratch returns env with the variables that lead to the private folder.
func (s *sandbox) leadToScratch(p *plan.Plan, env []string) []string {
	if p.State == "" || p.DiscardCache {
		for i, entry := range env {
			env[i] = strings.Replace(entry, "="+p.Redirected+"/", "="+s.scratch+"/.cache/", 1)
		}
	}
	for i, name := range privateVariables {
		value := p.Variable(name)
		// One in a writable folder is the project's own.
		if dir, err := filepath.EvalSymlinks(value); err == nil && p.Rules.At(dir).Access == plan.Write || value == "" && i > 0 {
			continue
		}
		env = p.Override(env, name+"="+s.scratch)
	}
	for _, c := range p.Copies {
		if c.Variable != "" {
			env = p.Override(env, c.Variable+"="+s.copyPath(c))
		}
	}
	return env
}

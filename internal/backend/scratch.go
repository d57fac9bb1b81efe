package backend

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A Scratch is the private directory of a sandbox that has no mounts of its own.
type Scratch string

// NewScratch names one in parent, and does not make it.
func NewScratch(parent string) Scratch {
	return Scratch(filepath.Join(parent, "cordon-"+strings.ToLower(rand.Text()[:10])))
}

// privateVariables all lead to the one private directory. Only the first is set if it was not.
var privateVariables = []string{"TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"}

func (s Scratch) copyPath(c plan.Copy) string { return filepath.Join(string(s), ".settings", c.Name) }

// WriteCopies writes the Plan's copies to the private directory.
func (s Scratch) WriteCopies(p *plan.Plan) error {
	for _, c := range p.Copies {
		path := s.copyPath(c)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(c.Text), 0o600)); err != nil {
			return fmt.Errorf("copy settings without their secrets: %w", err)
		}
	}
	return nil
}

// Environ returns env with the variables that lead to the private directory.
func (s Scratch) Environ(p *plan.Plan, env []string) []string {
	const separator = string(filepath.Separator)
	if p.HostTemp {
		return env
	}
	if p.State == "" || p.DiscardCache {
		for i, entry := range env {
			env[i] = strings.Replace(entry, "="+p.Redirected+separator, "="+filepath.Join(string(s), ".cache")+separator, 1)
		}
	}
	for i, name := range privateVariables {
		value := p.Variable(name)
		// One in a writable directory is the project's own.
		if dir, err := filepath.EvalSymlinks(value); err == nil && p.Rules.At(dir).Access == plan.Write || value == "" && i > 0 {
			continue
		}
		env = p.Override(env, name+"="+string(s))
	}
	for _, c := range p.Copies {
		if c.Variable != "" {
			env = p.Override(env, c.Variable+"="+s.copyPath(c))
		}
	}
	return env
}

// UseStore makes the workspace's part of the state directory, and holds it until the lock is
// closed. That is nil on a host that keeps nothing.
func UseStore(p *plan.Plan) (lock *os.File, err error) {
	if p.State == "" {
		return nil, nil
	}
	return p.State.Store(p.Workspace).Use()
}

// DefaultCaches lists the caches that only a variable can make writable, without overlays.
func DefaultCaches(p *plan.Plan) (found []string) {
	for _, rule := range p.Rules {
		if rule.Access == plan.Cache && rule.Origin == plan.Default {
			found = append(found, rule.Path)
		}
	}
	return found
}

// SkippedCaches returns the gaps among default caches that are not overlaid:
// those that no variable moves.
func SkippedCaches(p *plan.Plan, skipped []string) (gaps []Gap) {
	for _, path := range skipped {
		if rule := p.Rules.At(path); len(rule.Redirects) == 0 && !p.Rules.InWritable(path) {
			gaps = append(gaps, Gap{Title: "writable caches", Path: path, Reason: rule.Reason, Why: "it cannot be overlaid, and is read-only"})
		}
	}
	return gaps
}

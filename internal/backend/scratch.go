package backend

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Scratch is the private directory of a sandbox that has no mounts of its own.
type Scratch string

// NewScratch returns a Scratch with a random name in parent. It does not make the directory.
func NewScratch(parent string) Scratch {
	return Scratch(filepath.Join(parent, "cordon-"+strings.ToLower(rand.Text()[:10])))
}

// privateVariables all lead to the one private directory. Those that end in TMPDIR are set even if the caller had not
// set them: tmux would else take the one name in /tmp that the user's own tmux needs.
var privateVariables = []string{"TMPDIR", "TMUX_TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"}

func (s Scratch) settingsDir() string { return filepath.Join(string(s), ".settings") }

func (s Scratch) copyPath(c plan.Copy) string { return filepath.Join(s.settingsDir(), c.Name) }

// WriteCopies writes the Plan's copies, its files of certificates and gpg's home to the private directory.
func (s Scratch) WriteCopies(p *plan.Plan) error {
	for _, c := range p.Copies {
		if err := s.writeCopy(c); err != nil {
			return fmt.Errorf("copy settings without their secrets: %w", err)
		}
	}
	for _, file := range p.Routes.Trust {
		if err := s.writeCopy(plan.Copy{Name: file.Name, Text: file.Content}); err != nil {
			return fmt.Errorf("write the proxy's certificate: %w", err)
		}
	}
	for _, c := range p.GPGHome {
		c.Name = filepath.Join(plan.GPGHomeName, c.Name)
		if err := s.writeCopy(c); err != nil {
			return fmt.Errorf("make gpg's home folder: %w", err)
		}
	}
	return nil
}

func (s Scratch) writeCopy(c plan.Copy) error {
	path := s.copyPath(c)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(c.Text), 0o600)
}

// Environ returns env with the variables that lead to the private directory.
func (s Scratch) Environ(p *plan.Plan, env []string) []string {
	const separator = string(filepath.Separator)
	for _, c := range p.Copies {
		if c.Variable != "" {
			env = p.Override(env, c.Variable+"="+s.copyPath(c))
		}
	}
	env = p.ProvidedEnviron(env, s.settingsDir())
	if p.HostTemp {
		return env
	}
	if p.State == "" || p.DiscardCache {
		// The redirected caches are not to be kept, so they move in here too.
		caches := filepath.Join(string(s), ".cache")
		for i, entry := range env {
			env[i] = strings.Replace(entry, "="+p.Redirected+separator, "="+caches+separator, 1)
		}
	}
	for _, name := range privateVariables {
		value := p.Variable(name)
		if value == "" && !strings.HasSuffix(name, "TMPDIR") {
			continue
		}
		// A directory inside a writable one is the project's own.
		if dir, err := filepath.EvalSymlinks(value); err == nil && p.Rules.At(dir).Access == plan.Write {
			continue
		}
		env = p.Override(env, name+"="+string(s))
	}
	return env
}

// UseStore makes the workspace's part of the state directory, and keeps it from being cleared
// until release is called. On a host that keeps nothing, it does nothing.
func UseStore(p *plan.Plan) (release func(), err error) {
	if p.State == "" {
		return func() {}, nil
	}
	return state.UseAll(p.State.Store(p.Workspace), p.State.Store(p.CacheOwner))
}

// DefaultCaches lists the default caches. A backend without overlays must move each by its variables.
func DefaultCaches(p *plan.Plan) (found []string) {
	for _, rule := range p.Rules {
		if rule.Access == plan.Cache && rule.Origin == plan.Default {
			found = append(found, rule.Path)
		}
	}
	return found
}

// SkippedCaches returns the gaps among default caches that are not overlaid:
// those that no variable moves, nor the moving of the directory movedHome.
func SkippedCaches(p *plan.Plan, skipped []string, movedHome string) (gaps []Gap) {
	for _, path := range skipped {
		rule := p.Rules.At(path)
		if len(rule.Redirects) == 0 && !p.Rules.InWritable(path) && !paths.Within(path, movedHome) {
			gaps = append(gaps, Gap{
				Feature: plan.FeatureOverlays,
				title:   "writable caches",
				Path:    path,
				Reason:  rule.Reason,
				Why:     "it cannot be overlaid, and is read-only",
			})
		}
	}
	return gaps
}

package files

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
)

const lockSuffix = ".lock"

// replaceConfig takes the place of the rename by which git, holding its lock, puts a new config in place.
func (r *request) replaceConfig(from, to *place) error {
	if from.path != to.path+lockSuffix {
		lock, err := unix.Openat(to.dir, to.name+lockSuffix, unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return unix.EBUSY
		}
		unix.Close(lock)
		defer unix.Unlinkat(to.dir, to.name+lockSuffix, 0) //nolint:errcheck // The command may have removed it.
	}
	written, writtenErr := r.readText(from)
	shown, shownErr := r.shownConfig(to)
	current, _, currentErr := r.Layer.Config(to.path)
	if err := errors.Join(writtenErr, shownErr, currentErr); err != nil {
		return err
	}
	if _, isKnown := r.configs[to.path]; !isKnown {
		r.configs[to.path] = current
	}
	repository := r.Repository(to.path)
	repository.Initial = r.configs[to.path]
	if err := r.Layer.EditConfig(to.path, shown, written, repository, r.creation(to.path, 0o666)); err != nil {
		return err
	}
	return errors.Join(r.renewConfig(to), unix.Unlinkat(from.dir, from.name, 0))
}

func (r *request) readText(p *place) (string, error) {
	file, err := r.openRegular(p)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return layer.ReadText(file)
}

// shownConfig returns the text that the command reads at p.
func (r *request) shownConfig(p *place) (string, error) {
	if !p.exists {
		return "", nil
	}
	if r.Landlock != nil && r.Landlock.TrapsReads {
		text, _, err := r.configToShow(p.path)
		return text, err
	}
	return r.readText(p)
}

// configToShow returns the host's config with the command's withheld edits, and without its tokens.
func (m *mediator) configToShow(path string) (text string, isHosts bool, err error) {
	current, text, err := m.Layer.Config(path)
	if m.rules.plan.Rules.At(path).Kind == plan.KindRedactedConfig {
		text = credential.Redact(text)
	}
	return text, text == current, err
}

// renewConfig brings up to date what a sandbox with mounts shows at p.
func (r *request) renewConfig(p *place) error {
	if r.Show == nil {
		return nil
	}
	text, _, err := r.configToShow(p.path)
	if err != nil {
		return err
	}
	p, err = r.step(p.dir, p.name, false)
	if err != nil || !p.exists {
		return err
	}
	if err := r.findPath(p); err != nil {
		return err
	}
	if shown, err := r.readText(p); err != nil || shown == text {
		return err
	}
	view, err := r.Layer.WriteView(p.path, text)
	if err != nil {
		return err
	}
	return r.show(p, view)
}

// beforeLock is for a file that the command is about to make. If that is one of git's locks, the host may have
// changed the config beside it since the command last wrote that.
func (r *request) beforeLock(p *place) {
	if p.name == "index"+lockSuffix && !p.exists && r.Landlock != nil && r.Layer != nil {
		_ = r.Layer.ShowToGit(p.path) // What stays a draft is held all the same.
	}
	if len(r.configs) == 0 || p.dir < 0 || !strings.HasSuffix(p.name, lockSuffix) {
		return
	}
	config := paths.Parent(p.path) + "/config"
	if _, isWritten := r.configs[config]; isWritten && r.rules.plan.IsGitConfig(config) {
		_ = r.renewConfig(&place{dir: p.dir, name: "config", path: config}) // An old view loses nothing.
	}
}

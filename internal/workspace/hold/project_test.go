package hold

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A project is a workspace in which a test plays the commands.
type project struct {
	*testing.T
	top    string
	store  undo.Store
	holder *Holder
	// notices are those of the last run.
	notices []report.Notice
}

func newProject(t *testing.T) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	holder := &Holder{State: state.Dir(filepath.Join(dir, "state"))}
	p := &project{T: t, top: filepath.Join(dir, "project"), holder: holder}
	p.must(err)
	p.must(os.Mkdir(p.top, 0o755))
	p.store = undo.StoreIn(p.holder.State)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.top, name) }

func (p *project) write(name, text string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p *project) rules() *rules {
	top := rawtext.String(p.top)
	return &rules{Version: formatVersion, Workspace: top, Dir: top, Access: map[rawtext.String]access{top: checked}}
}

// run calls command between two scans, and returns the id of the held set, or "".
func (p *project) run(isUnlogged bool, command func()) (id string) {
	p.Helper()
	note, err := json.Marshal(p.rules())
	p.must(err)
	covered := plan.UndoWithin(policy.Undo{})
	covered.Roots, covered.Disabled = []string{p.top}, isUnlogged
	options := undo.Options{Inspector: p.holder, Note: note}
	point, _, err := p.store.Begin(p.Context(), undo.ScopeOf(p.top, covered), options)
	p.must(err)
	command()
	_, err = point.End(p.Context(), undo.Ending{Status: new(0)})
	p.must(err)
	id, p.notices = p.holder.Take()
	return id
}

func (p *project) apply(id string) error {
	s, err := changes.Open(p.holder.State, id)
	if err != nil {
		return err
	}
	defer s.Close()
	_, err = s.Apply(s.Changes(), changes.Options{Accept: p.holder.Accept})
	return err
}

// files returns the content of each file, and the target of each link, by its name with slashes.
func (p *project) files() map[string]string {
	p.Helper()
	found := map[string]string{}
	p.must(fs.WalkDir(os.DirFS(p.top), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(p.path(name)); err == nil {
			found[name] = "-> " + target
			return nil
		}
		text, err := os.ReadFile(p.path(name))
		found[name] = string(text)
		return err
	}))
	return found
}

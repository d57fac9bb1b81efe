package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

// Undo says what a run's restore point covers. The zero value is none.
type Undo struct {
	// Disabled says that the roots are scanned only to find what the host would run, and that nothing can be undone.
	Disabled bool
	// State is where it is kept, even under a preset that keeps nothing else. It is empty if there is no such place.
	State state.Dir
	// Roots are the writable paths, and Skip those in them where a write does not reach the host.
	Roots, Skip []string
	// TooWide are the writable directories that hold a home directory. They are not covered.
	TooWide []string
	MaxAge  time.Duration
	MaxSize int64
	// SetUpWrites says that building the sandbox, and ending it, may change files in the roots.
	SetUpWrites bool
}

// UndoWithin returns an Undo that has the bounds of a policy, and covers nothing yet.
func UndoWithin(asked policy.Undo) Undo {
	return Undo{
		MaxAge:  cmp.Or(time.Duration(asked.MaxAge), defaults.UndoMaxAge),
		MaxSize: cmp.Or(int64(asked.MaxSize), defaults.UndoMaxSize),
	}
}

// HasWritable reports whether any path is writable, covered or not.
func (u Undo) HasWritable() bool { return len(u.Roots) > 0 || len(u.TooWide) > 0 }

// undo returns that of a Plan that has its rules.
func (r *resolver) undo() Undo {
	asked := r.policy.Undo
	if policy.On(asked.Disable) && len(r.plan.Watch.Roots) == 0 {
		return Undo{}
	}
	u := UndoWithin(asked)
	u.Disabled = policy.On(asked.Disable)
	u.State = r.plan.State
	for _, rule := range r.plan.Rules {
		switch {
		case rule.Access != Write || rule.Kind == KindState:
		case rule.WorldWritable && rule.Path != r.workspace.Path:
			// A directory such as /tmp holds everyone's passing files.
		case r.host.IsTooWide(rule.Path):
			u.TooWide = append(u.TooWide, rule.Path)
		default:
			u.Roots = append(u.Roots, rule.Path)
		}
	}
	if u.HasWritable() && u.State == "" {
		u.State = r.host.StateDir()
	}
	isInRoot := func(path string) bool {
		return slices.ContainsFunc(u.Roots, func(root string) bool { return paths.Within(path, root) })
	}
	if u.State != "" && isInRoot(string(u.State)) {
		u.Skip = append(u.Skip, string(u.State))
	}
	for _, rule := range r.plan.Rules {
		if !isInRoot(rule.Path) {
			continue
		}
		u.SetUpWrites = u.SetUpWrites || rule.mayChangeFiles()
		// Under best effort, a backend may leave a denied file writable.
		isDenied := rule.Access == Deny && rule.Kind != KindAbsent && !r.plan.BestEffort
		if isDenied || rule.Access == Private {
			u.Skip = append(u.Skip, rule.Path)
		}
	}
	return u
}

// mayChangeFiles reports whether enforcing a rule may take a placeholder, or a mark in git's files.
func (r Rule) mayChangeFiles() bool {
	return r.Access == Deny || r.gitMayAdd || r.Origin == User && r.Access == Read
}

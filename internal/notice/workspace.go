package notice

import (
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// maxHeldNamed bounds the names in the line about a held set.
const maxHeldNamed = 8

// Held describes a change set of what the host would run.
type Held struct {
	ID    string
	Names []string
	// WasKilled says that it is an earlier run's, whose cordon could not hold it.
	WasKilled bool
	// IsStaged says that git's index has some of the content, and HasExecLines that a rebase's are in the set.
	IsStaged, HasExecLines bool
}

// ExecutablesHeld names what a run left for the host to run, and is now in a change set.
func ExecutablesHeld(held Held) report.Notice {
	names := slices.Compact(slices.Clone(held.Names))
	list := shellword.Join(names[:min(len(names), maxHeldNamed)])
	if len(names) > maxHeldNamed {
		list += fmt.Sprintf(" and %d more", len(names)-maxHeldNamed)
	}
	from, meanwhile := "", ""
	if held.WasKilled {
		from = " from a run that was killed"
	}
	if held.IsStaged {
		meanwhile += "; until you apply it, git shows the earlier state as a change, and committing that reverts it"
	}
	if held.HasExecLines {
		meanwhile += "; until you apply it, the rebase goes on without its exec lines"
	}
	return warning(report.CodeChangesHeld, "held back%s, since the host would run it: %s; "+
		"`cordon changes diff %s` shows that, and `apply` or `discard` in place of `diff` decides%s",
		from, list, held.ID, meanwhile)
}

// NotHeld tells why what the host would run could not be put into a change set, or taken off the host.
func NotHeld(err error) report.Notice {
	return warning(report.CodeExecutableChanged,
		"what the run left for the host to run could not all be held, so look before you trust: %v", err)
}

// WorkspaceMoved names a new checkout that holds the working directory.
func WorkspaceMoved(checkout string) report.Notice {
	return info(report.CodeWorkspaceMoved,
		"%s is a checkout now, and so the next run's workspace: a policy's relative paths will start there", checkout)
}

// SetAside says that path appeared, and was renamed to newName.
func SetAside(path, newName string) report.Notice {
	return warning(report.CodeSetAside,
		"%s appeared, which would change what the host runs; it is now %s", path, newName)
}

// ChangesHeld sums up the change set that a run under review left.
func ChangesHeld(id, summary string) report.Notice {
	return warning(report.CodeChangesHeld,
		"held back: %s; `cordon changes diff %s` shows that, and `apply` or `discard` in place of `diff` decides",
		summary, id)
}

// ChangesUnlisted is ChangesHeld for a change set that cannot be read.
func ChangesUnlisted(id string, err error) report.Notice {
	return warning(report.CodeChangesHeld, "the changes are kept as %s, but cannot be listed: %v", id, err)
}

// ApplyResumed says that an apply also completes an earlier one.
func ApplyResumed() report.Notice {
	return info(report.CodeApplyResumed, "an earlier apply was cut short, and is completed too")
}

// GuardedChangesDropped lists the changes that an apply leaves out because their files are guarded.
func GuardedChangesDropped(files string) report.Notice {
	return info(report.CodeChangesSkipped, "these are guarded, and are dropped: %s", files)
}

// GitObjectsKept says that an apply deletes none of git's objects.
func GitObjectsKept() report.Notice {
	return info(report.CodeChangesSkipped,
		"the git objects that the run deleted are kept, since the host's references have moved")
}

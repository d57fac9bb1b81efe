package notice

import "github.com/cordon-sandbox/cordon/report"

// ExecutableChanged lists the files that the run made or changed, and that the host may execute.
func ExecutableChanged(files string) report.Notice {
	return info(report.CodeExecutableChanged,
		"the run made or changed what the host may execute; look before you trust: %s", files)
}

// ExecutableChangedMeanwhile is ExecutableChanged where the change may as well be the user's own.
func ExecutableChangedMeanwhile(files string) report.Notice {
	return info(report.CodeExecutableChanged,
		"what the host may execute was made or changed while the sandbox ran; look before you trust: %s", files)
}

// WorkspaceMoved names a new checkout that holds the working directory.
func WorkspaceMoved(checkout string) report.Notice {
	return info(report.CodeWorkspaceMoved,
		"%s is a checkout now, and so the next run's workspace: a policy's relative paths will start there", checkout)
}

// StillGuarded lists the settings that the run added to git's index.
func StillGuarded(files string) report.Notice {
	return info(report.CodeStillGuarded,
		"git now tracks these, and they stay read-only until you edit them or pass --write: %s", files)
}

// SetAside says that path appeared, and was renamed to newName.
func SetAside(path, newName string) report.Notice {
	return info(report.CodeSetAside, "%s appeared, which would change what the host runs; it is now %s", path, newName)
}

// ChangesHeld sums up the change set that a run under review left.
func ChangesHeld(id, summary string) report.Notice {
	return info(report.CodeChangesHeld,
		"held back: %s; `cordon changes diff %s` shows that, and `apply` or `discard` in place of `diff` decides",
		summary, id)
}

// ChangesUnlisted is ChangesHeld for a change set that cannot be read.
func ChangesUnlisted(id string, err error) report.Notice {
	return info(report.CodeChangesHeld, "the changes are kept as %s, but cannot be listed: %v", id, err)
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

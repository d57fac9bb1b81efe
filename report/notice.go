package report

// A Notice is something that cordon tells the user besides the command's own output.
type Notice struct {
	Code Code `json:"code"`
	// Level is warning for a notice that --quiet does not silence.
	Level Level `json:"level"`
	// Text is for people, and its wording may change.
	Text string `json:"text"`
	// Live says that the notice was already given while the command ran.
	Live bool `json:"live,omitempty"`
	// Denial is set on a notice whose Code is CodeDenied.
	Denial *Denial `json:"denial,omitempty"`
}

// Level says how much a Notice matters.
type Level string

// The levels.
const (
	// Info is the level of the notices that --quiet keeps off stderr.
	Info Level = "info"
	// Warning is the level of the notices that are always shown.
	Warning Level = "warning"
)

// The codes of notices.
const (
	// CodeUnconfined means that the command runs with no sandbox.
	CodeUnconfined Code = "unconfined"
	// CodeUnenforced means that the sandbox lacks something, which the report lists as unenforced.
	CodeUnenforced Code = "unenforced"
	// CodeParentsUnlistable means that the folders above a denied one cannot be listed either.
	CodeParentsUnlistable Code = "parents_unlistable"
	// CodeVariableScrubbed means that PATH or HOME looked like a credential, and is unset.
	CodeVariableScrubbed Code = "variable_scrubbed"
	// CodeNoMatch means that what was typed after --deny matches no file.
	CodeNoMatch Code = "no_match"
	// CodeGitDirReadOnly means that the workspace's git folder is not granted, since it does not point back.
	CodeGitDirReadOnly Code = "git_dir_read_only"
	// CodeSettingsClosed means that a path which the repository names stays closed.
	CodeSettingsClosed Code = "settings_closed"
	// CodeHomeWrites means that what the run changed at the top of the home folder did not reach the user's.
	CodeHomeWrites Code = "home_writes"
	// CodeDeniedInHistory means that git tracks a denied path, so that its history shows the content.
	CodeDeniedInHistory Code = "denied_in_history"
	// CodeGitSeesDenials means that git could not be made to take the denied paths for unchanged.
	CodeGitSeesDenials Code = "git_sees_denials"
	// CodeWorkRemoved means that the run removed work which git could not bring back, and `cordon undo` can.
	CodeWorkRemoved Code = "work_removed"
	// CodeNotKept means that `cordon undo` could not bring back some or all of the files.
	CodeNotKept Code = "not_kept"
	// CodeStateDamaged means that a record in cordon's state folder cannot be read.
	CodeStateDamaged Code = "state_damaged"
	// CodeTimedOut means that the command reached its time limit.
	CodeTimedOut Code = "timed_out"
	// CodeOOMKill means that the limit on memory killed a process.
	CodeOOMKill Code = "oom_kill"
	// CodeOutsideWorkspace means that a command failed in a read-only folder outside the workspace.
	CodeOutsideWorkspace Code = "outside_workspace"
	// CodeDenied means that the sandbox refused an act, which the notice has as its denial.
	CodeDenied Code = "denied"
	// CodeMoreDenied means that there were more denials than notices about them.
	CodeMoreDenied Code = "more_denied"
	// CodeTryDenials means that a command failed on a terminal, and --denials would show if cordon was the cause.
	CodeTryDenials Code = "try_denials"
	// CodeHostsRefused means that the proxy refused hosts.
	CodeHostsRefused Code = "hosts_refused"
	// CodeHostUnreachable means that an allowed host or port did not answer.
	CodeHostUnreachable Code = "host_unreachable"
	// CodeServerUnpublished means that a server listens where the host cannot reach it.
	CodeServerUnpublished Code = "server_unpublished"
	// CodePortChosen means that a free port of the host's was picked for a published one.
	CodePortChosen Code = "port_chosen"
	// CodeInstalledInside means that the run installed programs which did not reach the user's folder for them.
	CodeInstalledInside Code = "installed_inside"
	// CodeNotWritten means that events, or an answer that was to last, could not be written.
	CodeNotWritten Code = "not_written"
	// CodeConnectionsReset means that connections were cut before all their data was taken.
	CodeConnectionsReset Code = "connections_reset"
	// CodeExecutableChanged means that a file which the host may execute was made or changed, and could not be held.
	CodeExecutableChanged Code = "executable_changed"
	// CodeWorkspaceMoved means that a new checkout will be the next run's workspace.
	CodeWorkspaceMoved Code = "workspace_moved"
	// CodeStillGuarded is no longer given. It meant that settings which a run added to git stayed read-only.
	CodeStillGuarded Code = "still_guarded"
	// CodeSetAside means that a file which would change what the host runs was renamed.
	CodeSetAside Code = "set_aside"
	// CodeLinksSeparated means that hard links to files outside the writable folders were replaced by copies.
	CodeLinksSeparated Code = "links_separated"
	// CodeCleanupFailed means that something of the sandbox could not be removed or kept.
	CodeCleanupFailed Code = "cleanup_failed"
	// CodeChangesHeld means that the run left a change set for review.
	CodeChangesHeld Code = "changes_held"
	// CodeChangesSkipped means that a part of a change set was not applied.
	CodeChangesSkipped Code = "changes_skipped"
	// CodeApplyResumed means that an apply which had been cut short was completed.
	CodeApplyResumed Code = "apply_resumed"
	// CodeEarlierSandboxEnded means that a named sandbox had ended by itself.
	CodeEarlierSandboxEnded Code = "earlier_sandbox_ended"
	// CodeStatusStale means that `cordon status` does not show a change to a named sandbox.
	CodeStatusStale Code = "status_stale"
	// CodePolicyIgnored means that a part of the policy has no effect on what was asked for.
	CodePolicyIgnored Code = "policy_ignored"
	// CodeAgentSettings means that one of the user's files for an agent is malformed, or was left out.
	CodeAgentSettings Code = "agent_settings"
	// CodeAgentLogin means that an agent's login page was opened, or that it has logged in.
	CodeAgentLogin Code = "agent_login"
	// CodeGateNote means that the approval gate ran a command in an unusual way, or offered no retry.
	CodeGateNote Code = "gate_note"
)

// Texts returns the text of each notice. The result is never nil.
func Texts(notices []Notice) []string {
	texts := make([]string, len(notices))
	for i, notice := range notices {
		texts[i] = notice.Text
	}
	return texts
}

// Package notice words every notice that cordon gives. The rest of the code passes
// facts to a function here, and from then on goes by the notice's code, never its text.
package notice

import (
	"fmt"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

func info(code report.Code, format string, args ...any) report.Notice {
	return report.Notice{Code: code, Level: report.Info, Text: fmt.Sprintf(format, args...)}
}

// warning is for what the user must learn even under --quiet: where work has gone, or that a protection is lacking.
func warning(code report.Code, format string, args ...any) report.Notice {
	return report.Notice{Code: code, Level: report.Warning, Text: fmt.Sprintf(format, args...)}
}

// Unconfined warns that the command has no sandbox, because the variable optOut allows that.
func Unconfined(optOut string) report.Notice {
	return warning(report.CodeUnconfined,
		"WARNING: the command runs with no sandbox, since this host has none and %s is set", optOut)
}

// Unenforced tells of what a sandbox lacks, in the words of Report.Unenforced or a summary of them.
func Unenforced(lack string) report.Notice {
	return info(report.CodeUnenforced, "%s", lack)
}

// FellBack is Unenforced for a backend that was taken because the preferred one's needs were refused.
// The refuser is the host, unless cordon runs inside another sandbox.
func FellBack(refused string, inside bool, lack string) report.Notice {
	refuser := "this host"
	if inside {
		refuser = "the enclosing sandbox"
	}
	return info(report.CodeUnenforced, "%s refuses %s, so %s", refuser, refused, lack)
}

// ParentsUnlistable names the denied directories whose parents Landlock keeps from being listed.
func ParentsUnlistable(denied []string) report.Notice {
	return info(report.CodeParentsUnlistable,
		"in the landlock backend, the folders above a denied one cannot be listed either: %s",
		strings.Join(denied, ", "))
}

// VariableScrubbed names an essential variable that was left out of the environment.
func VariableScrubbed(name string) report.Notice {
	return info(report.CodeVariableScrubbed,
		"%s looks like it holds a credential, and is unset; --pass-env %[1]s keeps it", name)
}

// DenialMatchesNothing names a glob that was typed after --deny, and so far protects nothing.
func DenialMatchesNothing(pattern string) report.Notice {
	return info(report.CodeNoMatch, "--deny %s matches no file, so it hides nothing", shellword.Quote(pattern))
}

// DenialMissesDeeper names a file that a bare name after --deny was probably meant for.
func DenialMissesDeeper(name, path string) report.Notice {
	return info(report.CodeNoMatch, "--deny %s names no file, and leaves %s readable; at any depth it is --deny %s",
		shellword.Quote(name), shellword.Quote(path), shellword.Quote("**/"+name))
}

// GitDirReadOnly names a git directory that does not claim the workspace as its checkout.
func GitDirReadOnly(gitDir string) report.Notice {
	return info(report.CodeGitDirReadOnly,
		"the git folder %s does not point back at the workspace, so it is not granted; --write opens it", gitDir)
}

// NotPrinted names a part of the policy that --print-spec leaves out. subject ends in its verb.
func NotPrinted(subject string) report.Notice {
	return info(report.CodePolicyIgnored, "%s not part of what is printed", subject)
}

// WouldBeMade names a writable folder that is missing, and so has no rule yet.
func WouldBeMade(dir string) report.Notice {
	return info(report.CodePolicyIgnored, "%s is missing; a run makes it, and can write it", shellword.Quote(dir))
}

// TimedOut tells a command that ran out of time from one that chose to exit with 124.
func TimedOut(limit time.Duration) report.Notice {
	return info(report.CodeTimedOut, "the command timed out after %v", limit)
}

// OOMKill says that the limit on memory killed a process.
func OOMKill() report.Notice {
	return info(report.CodeOOMKill, "the limit on memory killed a process; --memory raises it")
}

// OutsideWorkspace explains a failure in a named sandbox that was made for another project.
func OutsideWorkspace(dir, workspace string) report.Notice {
	return info(report.CodeOutsideWorkspace,
		"the command ran in %s, which is read-only: the sandbox's workspace is %s", dir, workspace)
}

// CleanupFailed tells what went wrong after the command had ended.
func CleanupFailed(err error) report.Notice {
	return info(report.CodeCleanupFailed, "%v", err)
}

// EarlierSandboxEnded says why a named sandbox ended. An empty reason means that it left none.
func EarlierSandboxEnded(name, reason string) report.Notice {
	if reason == "" {
		return info(report.CodeEarlierSandboxEnded, "the sandbox %s crashed or was killed", name)
	}
	return info(report.CodeEarlierSandboxEnded, "the sandbox %s has ended: %s", name, reason)
}

// SandboxReplaced follows up an EarlierSandboxEnded, for a new sandbox that takes the same name.
func SandboxReplaced(ended report.Notice) report.Notice {
	return info(report.CodeEarlierSandboxEnded, "%s; this is a new one", ended.Text)
}

// SandboxRestarted says why a standing sandbox was ended, to make way for a new one.
func SandboxRestarted(name, reason string) report.Notice {
	return info(report.CodeEarlierSandboxEnded,
		"the sandbox %s starts anew, with an empty /tmp and no background processes, since %s", name, reason)
}

// EndedBeforeDown says why a named sandbox was gone by the time that it was asked to end.
func EndedBeforeDown(name, reason string) report.Notice {
	return info(report.CodeEarlierSandboxEnded, "the sandbox %s had ended: %s", name, reason)
}

// StatusStale tells why the record of a named sandbox could not be updated.
func StatusStale(err error) report.Notice {
	return info(report.CodeStatusStale, "`cordon status` will not show this: %v", err)
}

// GateNote passes on a remark of the approval gate, which words its own.
func GateNote(text string) report.Notice {
	return info(report.CodeGateNote, "%s", text)
}

// Package report describes how a sandboxed run ended. A Report is what
// `cordon --report FILE` writes, as JSON.
package report

import "errors"

// Version is the format's version. Later releases add fields and keep these.
const Version = 1

// The exit statuses that are cordon's own. A command may use the same numbers,
// so a program that must tell them apart reads the Outcome.
const (
	StatusTimeout       = 124
	StatusSetupFailed   = 125
	StatusNotExecutable = 126
	StatusNotFound      = 127
	// StatusSignalBase plus N is the status of a command that signal N ended.
	StatusSignalBase = 128
)

// Outcome says what ended a run.
type Outcome string

// The outcomes.
const (
	// Exited means that the command ended by itself, with ExitCode.
	Exited Outcome = "exited"
	// Signalled means that Signal ended it.
	Signalled Outcome = "signalled"
	// Timeout means that cordon ended it at its time limit.
	Timeout Outcome = "timeout"
	// OOM means that it failed after the limit on memory had killed a process.
	OOM Outcome = "oom"
	// SetupFailed means that the command never ran. Error says why.
	SetupFailed Outcome = "setup-failed"
)

// A Report is the record of one run.
type Report struct {
	Version int `json:"version"`
	// Outcome says how the run ended. It is oom if the command failed after the limit on memory killed a process.
	Outcome Outcome `json:"outcome"`
	// ExitCode is the status that cordon exits with.
	ExitCode int `json:"exit_code"`
	// Signal is the number of the signal that ended the command.
	Signal int `json:"signal,omitempty"`
	// Error is cordon's own failure, if there was one.
	Error string `json:"error,omitempty"`
	// Code classifies Error, and is set whenever that is.
	Code            Code    `json:"code,omitempty"`
	DurationSeconds float64 `json:"duration_seconds"`
	// Backend is empty if the run failed before one was chosen.
	Backend string `json:"backend"`
	// LandlockABI is the kernel's Landlock version, or 0 if Landlock was not used.
	LandlockABI int `json:"landlock_abi"`
	// Unenforced names each restriction that this host could not enforce.
	Unenforced []string `json:"unenforced"`
	// Notices holds what cordon told the user, also when it was asked to be quiet.
	Notices []string `json:"notices"`
	// NoticeDetails holds the same notices in the same order, each with its code.
	NoticeDetails []Notice `json:"notice_details"`
	// Scrubbed names the variables that were left out of the command's environment.
	Scrubbed []string `json:"scrubbed"`
	// Redacted names what files showed a stand-in for, or left out: each as PATH:NAME, or as PATH alone.
	Redacted []string `json:"redacted"`
	// Changes is the id of the change set that the run left, under review or by writing to the home directory.
	Changes string `json:"changes,omitempty"`
	// Run says what the command changed, for `cordon log` and `cordon undo`. It is nil if that is nothing and
	// Network is nil, or if that is not known yet, as in a named sandbox.
	Run *Run `json:"run,omitempty"`
	// Watched says that every kind of denial was looked for. Without it, Denials
	// holds only the proxy's refusals.
	Watched bool `json:"watched"`
	// Denials holds what the sandbox was seen to refuse, each once, up to a thousand
	// of the proxy's and a thousand others.
	Denials []Denial `json:"denials"`
	// Network is nil if nothing went through the proxy, and nothing was refused there.
	Network *Network `json:"network,omitempty"`
}

// A Run has the id of a run in `cordon log`, and counts the paths that it changed.
type Run struct {
	ID string `json:"id"`
	// Added, Changed and Deleted count paths.
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Deleted int `json:"deleted"`
	// Git counts those in git's directories, which the others leave out.
	Git int `json:"git"`
}

// Op is a kind of act that a sandbox can refuse.
type Op string

// The kinds of act.
const (
	Read    Op = "read"
	Write   Op = "write"
	Connect Op = "connect"
	Syscall Op = "syscall"
)

// A Denial is one refused act.
type Denial struct {
	Op Op `json:"op"`
	// Target is the path, the HOST:PORT, the request or the system call.
	Target string `json:"target"`
	Count  int    `json:"count"`
	// Allow holds the narrowest flags that would allow it, or none if none would.
	Allow []string `json:"allow"`
	// Caution says so if those flags would open a key or lift a guard.
	Caution string `json:"caution,omitempty"`
}

// New returns an empty Report whose lists encode as [] rather than null.
func New() *Report {
	return &Report{
		Version:       Version,
		Unenforced:    []string{},
		Scrubbed:      []string{},
		Redacted:      []string{},
		Notices:       []string{},
		NoticeDetails: []Notice{},
		Denials:       []Denial{},
	}
}

// Failure returns the Report of a command that never ran because of err.
func Failure(err error) *Report {
	r := New()
	r.Fail(StatusOf(err), err)
	return r
}

// StatusOf returns the exit status of a command that never ran because of err.
func StatusOf(err error) int {
	switch CodeOf(err) {
	case CodeNotFound:
		return StatusNotFound
	case CodeNotExecutable:
		return StatusNotExecutable
	default:
		return StatusSetupFailed
	}
}

// Fail records that the command never ran.
func (r *Report) Fail(status int, err error) {
	r.Outcome, r.ExitCode = SetupFailed, status
	r.SetError(err)
}

// SetError records a failure of cordon's own, and leaves the outcome as it is.
func (r *Report) SetError(err error) {
	r.Error, r.Code = err.Error(), CodeOf(err)
}

// Err returns Error and Code as an *Error, or nil if cordon did not fail.
func (r *Report) Err() error {
	if r.Error == "" {
		return nil
	}
	return &Error{Code: r.Code, Err: errors.New(r.Error)}
}

// AddNotices appends to both Notices and NoticeDetails.
func (r *Report) AddNotices(notices ...Notice) {
	r.Notices = append(r.Notices, Texts(notices)...)
	r.NoticeDetails = append(r.NoticeDetails, notices...)
}

// EndBySignal records that a signal ended the run.
func (r *Report) EndBySignal(signal int) {
	r.Outcome, r.ExitCode, r.Signal = Signalled, StatusSignalBase+signal, signal
}

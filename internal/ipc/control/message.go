// Package control is the protocol by which a program asks cordon for sandboxes and commands,
// together with its one Go client. docs/protocol.md describes it.
//
// A message is one line of JSON. The two sides may be of different releases, so kinds and
// fields are only ever added, and buildinfo.APILevel rises when they are.
package control

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// Version is the protocol's version, which `cordon status --json` shows for each sandbox.
const Version = 2

// Kind says what a message is, and so what its body holds.
type Kind string

// The requests. The client gives each an id, and cordon answers it with exactly one KindDone.
const (
	// KindRun runs the command in a Request.
	KindRun Kind = "run"
	// KindOpen opens the sandbox in a Request, and keeps it for later commands.
	KindOpen Kind = "open"
	// KindResolve works out the sandbox in a Request, and runs nothing.
	KindResolve Kind = "resolve"
	// KindAllow adds the hosts, ports and paths in an Allowance to an open sandbox.
	KindAllow Kind = "allow"
	// KindUndo takes back runs in an open sandbox's workspace, as an Undo says.
	KindUndo Kind = "undo"
	// KindStatus asks for the SandboxInfo of an open sandbox, with its ports and processes. It has no body.
	KindStatus Kind = "status"
	// KindDown ends an open sandbox. It has no body.
	KindDown Kind = "down"
)

// What a client sends about a command. These have the id of its KindRun.
const (
	// KindSignal has a Signal. SIGKILL ends all that the command started.
	KindSignal Kind = "signal"
	// KindStdin has Data for the command's standard input. Empty data ends the input.
	KindStdin Kind = "stdin"
	// KindResize has the new Size of a terminal whose data travels in messages.
	KindResize Kind = "resize"
	// KindPause holds back the command's output until a KindResume, or the command's end.
	KindPause Kind = "pause"
	// KindResume ends a KindPause.
	KindResume Kind = "resume"
	// KindForeground gives the keyboard to a command that started in the background.
	KindForeground Kind = "foreground"
	// KindRestoreTerminal has terminal.Settings, and the user's terminal as its file. If the
	// connection ends before a KindDiscard, that terminal gets these modes back.
	KindRestoreTerminal Kind = "restore_terminal"
	// KindDiscard has as its files outputs that background processes may still write to.
	// Cordon reads them to their end, so that those processes do not die of a broken pipe.
	KindDiscard Kind = "discard"
)

// What cordon sends. These have the id of the request that they answer.
const (
	// KindStarted says that the command runs. Its file is the master of the command's terminal, if any.
	KindStarted Kind = "started"
	// KindStdout has Data that the command wrote to its standard output.
	KindStdout Kind = "stdout"
	// KindStderr has Data that the command wrote to its standard error.
	KindStderr Kind = "stderr"
	// KindStdinTaken answers each KindStdin, once its data has been written or dropped.
	KindStdinTaken Kind = "stdin_taken"
	// KindStopped has the Signal that stopped the command.
	KindStopped Kind = "stopped"
	// KindNotice has a report.Notice about the command, if its Request asked for those.
	KindNotice Kind = "notice"
	// KindOpened has the SandboxInfo of a sandbox that is open.
	KindOpened Kind = "opened"
	// KindResolved has a Resolution.
	KindResolved Kind = "resolved"
	// KindUndone has an Undone.
	KindUndone Kind = "undone"
	// KindDone ends a request, and has its report.Report.
	KindDone Kind = "done"
	// KindError has an ErrorBody, about a line that cordon could not act on and that began no request.
	KindError Kind = "error"
)

// An ID ties a request to the messages about it. The client picks it.
type ID int64

// A Message is one line of the protocol, as it was received.
type Message struct {
	Kind Kind
	ID   ID
	Body json.RawMessage
	// Files came with the message. The receiver closes them.
	Files []*os.File
}

// Decode reads the body of one of cordon's messages. It skips the fields of later releases.
func (m Message) Decode(body any) error { return json.Unmarshal(m.Body, body) }

// DecodeStrictly reads the body of a client's message into a struct, and refuses what it does not know.
// A missing body counts as an empty one.
func (m Message) DecodeStrictly(body any) error {
	data := m.Body
	if data == nil || string(data) == "null" {
		data = []byte("{}")
	}
	if err := strictly(body).(json.Unmarshaler).UnmarshalJSON(data); err != nil {
		return BadRequest("%s: %w", m.Kind, err)
	}
	return nil
}

// BadRequest returns an error that blames the client's message.
func BadRequest(format string, args ...any) error {
	return report.WithCode(report.CodeBadRequest, fmt.Errorf(format, args...))
}

// Signal is the body of KindSignal and KindStopped.
type Signal struct {
	Number syscall.Signal `json:"signal"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Signal) UnmarshalJSON(data []byte) error {
	s.Number = -1
	if err := decodeObject(data, []field{{"signal", &s.Number}}); err != nil {
		return err
	}
	return checkSignal(s.Number)
}

func checkSignal(number syscall.Signal) error {
	const highest = 64
	if number < 0 || number > highest {
		return fmt.Errorf("a signal is a number from 0 to %d", highest)
	}
	return nil
}

// Data is a piece of one of a command's streams. In JSON it is base64.
type Data struct {
	Bytes []byte `json:"data"`
}

// Size is the body of KindResize.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// An Allowance is the body of KindAllow. Of its Net, only AllowHosts, Publish and Forward may be set.
type Allowance struct {
	policy.Net
	// Read and Write are as in policy.Files, but hold no globs.
	Read  []Text `json:"read,omitempty"`
	Write []Text `json:"write,omitempty"`
}

// Undo is the body of KindUndo. Its fields are the flags and arguments of `cordon undo`.
type Undo struct {
	// To, DryRun and Force are as the flags of `cordon undo`.
	To string `json:"to"`
	// Paths start at the workspace if they are relative.
	Paths  []Text `json:"paths"`
	DryRun bool   `json:"dry_run"`
	Force  bool   `json:"force"`
}

// Undone says what a KindUndo did, or would do.
type Undone struct {
	// ID is the undo's own in the log, by which it can be taken back. It is empty if nothing was written.
	ID string `json:"id"`
	// Runs are the ids of those taken back, newest first.
	Runs []string `json:"runs"`
	// Paths are those that were written or removed.
	Paths []Text `json:"paths"`
	// NotRestored are those whose content no restore point has.
	NotRestored []Text `json:"not_restored"`
}

// ErrorBody is the body of KindError.
type ErrorBody struct {
	Code  report.Code `json:"code"`
	Error string      `json:"error"`
}

// NewErrorBody describes err.
func NewErrorBody(err error) ErrorBody {
	return ErrorBody{Code: report.CodeOf(err), Error: err.Error()}
}

// SandboxInfo describes a sandbox that stays open. It is also an entry of `cordon status --json`,
// and the sandbox's stored record.
type SandboxInfo struct {
	Name      string    `json:"name"`
	Workspace string    `json:"workspace"`
	Backend   string    `json:"backend"`
	Started   time.Time `json:"started"`
	// PID is the supervisor's, and Version is its release.
	PID                int        `json:"pid"`
	Version            string     `json:"version"`
	OwnerPID           int        `json:"owner_pid,omitempty"`
	IdleTimeoutSeconds float64    `json:"idle_timeout_seconds,omitempty"`
	Tag                string     `json:"tag,omitempty"`
	Net                policy.Net `json:"net"`
	Address            Address    `json:"address"`
	// Single marks the sandbox of one command, which takes no other.
	Single bool `json:"single,omitempty"`
	// Quiet is that of its Policy.
	Quiet bool `json:"quiet,omitempty"`
	// Ports and Processes are only in the answer to a KindStatus.
	Ports     []Port    `json:"ports,omitempty"`
	Processes []Process `json:"processes,omitempty"`
}

// A Port is one of a sandbox's that is listened on, or published.
type Port struct {
	Port uint16 `json:"port"`
	// HostPort is 0 unless it is published.
	HostPort  uint16 `json:"host_port,omitempty"`
	Listening bool   `json:"listening"`
}

// A Process is one that runs in a sandbox.
type Process struct {
	// PID is its id on the host.
	PID  int      `json:"pid"`
	Args []string `json:"args"`
}

// An Address leads to a supervisor's socket.
type Address struct {
	// Protocol is the Version that the supervisor speaks.
	Protocol int `json:"protocol"`
	// Path names one of the supervisor's descriptors in /proc.
	Path string `json:"path"`
	// Inode tells the socket from that of a later process with the same pid.
	Inode uint64 `json:"inode,string"`
}

// A Resolution is what a Request comes to on this host. sandbox.Resolution describes the fields.
type Resolution struct {
	Workspace Text           `json:"workspace"`
	Policy    policy.Policy  `json:"policy"`
	Paths     []ResolvedPath `json:"paths"`
}

// A ResolvedPath says what a command could do at a path.
type ResolvedPath struct {
	// Real is where its links lead.
	Real    Text `json:"real"`
	Visible bool `json:"visible"`
	// Closed says that it is hidden only as one of the user's files.
	Closed   bool `json:"closed"`
	Writable bool `json:"writable"`
	// Private says that it ends with the sandbox.
	Private bool `json:"private"`
	// Guarded says that the host executes or obeys it.
	Guarded bool `json:"guarded"`
	// Restricted says that a rule of the user's keeps writes out.
	Restricted bool `json:"restricted"`
}

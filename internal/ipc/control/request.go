package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/policy"
)

// PreparedFlag is the flag by which a command line from `cordon prepare` carries a Request, as JSON.
const PreparedFlag = "prepared"

// A Request describes a sandbox, a command, or both. Every front end makes one: the command
// line, the Go API, another tool's dialect, and any client of this protocol.
type Request struct {
	// Args holds the program and its arguments. For KindResolve, it holds the paths to ask about.
	Args []string
	// File, if set, is done inside the sandbox in place of a command. Args then holds its one path.
	File FileOp
	// Dir is the command's working directory, from which a new sandbox's workspace is found.
	// If it is empty or relative, it starts at cordon's own, or at that of the open sandbox.
	Dir string
	// Env is the command's environment before scrubbing. Nil stands for cordon's own.
	Env []string
	// Umask is the command's. Nil stands for cordon's own.
	Umask *int
	// IgnoredSignals are those that the command starts out ignoring.
	IgnoredSignals []syscall.Signal
	// Terminal asks for a new pseudo-terminal in place of the streams that it names.
	Terminal *terminal.Settings
	// Stdin says that the client will send KindStdin. Otherwise the input is a file, or else empty.
	Stdin bool
	// ExtraFile says that a regular file follows the streams. The command has it as descriptor 3.
	ExtraFile bool
	// LoggedArgs, if set, stand for Args in the log of an open sandbox's runs.
	LoggedArgs []string
	// Notices asks for a KindNotice for each that cannot wait for the command's end.
	Notices bool

	// Policy is laid over the user's own policy file.
	Policy policy.Policy
	// PolicyFiles are the files that Policy came from. The command cannot change them.
	PolicyFiles []string
	// TypedDenials is as in plan.Options. Only the command line has any, and they do not travel.
	TypedDenials []string
	// KeepProtections is as in plan.Options. Only another tool's dialect sets it, and it does not travel.
	KeepProtections bool
	// WholeAgent is as in plan.Options, and says that Args follow the command of the Policy's agent.
	// Only the command line sets it, and it does not travel.
	WholeAgent bool
	// Events, if set, gets a report.Event on each line. Only the command line sets it, and it does not travel.
	Events io.Writer
	// NoUserPolicy leaves the user's own policy file unread.
	NoUserPolicy bool
	// ReadOnly takes back every grant but those to read.
	ReadOnly bool
	// Denials has the report list all that the sandbox refuses.
	Denials bool
	// Unconfined runs the command with no sandbox at all, because a person has approved that.
	Unconfined bool

	// Name is that of the sandbox to open, or of the one to run the command in.
	Name string
	// IdleTimeout ends an open sandbox once no command has run for so long.
	IdleTimeout policy.Duration
	// OwnerPID ends an open sandbox when that process ends.
	OwnerPID int
	// Tag is any text by which a client wants to recognise the sandbox that it opens.
	Tag string
	// Detach lets an open sandbox outlive the connection that opened it.
	Detach bool

	// OwnEnv replaces cordon's own environment, and only a prepared command line has it. That is
	// spawned with the command's variables, which must not say where the user's policy is.
	OwnEnv []string
}

// ShapesSandbox reports whether r asks for anything that is fixed once a sandbox is open.
func (r Request) ShapesSandbox() bool {
	fixed := r.Policy
	fixed.Env = policy.Env{}
	fixed.Limits.Timeout = 0
	fixed.Quiet = nil
	return !reflect.ValueOf(fixed).IsZero() || len(r.PolicyFiles) > 0 ||
		r.NoUserPolicy || r.ReadOnly || r.Denials || r.Unconfined
}

// Consent is a person's approval to run a command with no sandbox. Only cordon's own
// packages can make one that is given.
type Consent struct{ given bool }

// GiveConsent is for package approval, once a person has chosen that.
func GiveConsent() Consent { return Consent{given: true} }

// IsGiven reports whether c came from GiveConsent.
func (c Consent) IsGiven() bool { return c.given }

// Absolute joins a relative path to this process's working directory. Unlike filepath.Abs it
// keeps each "..", which means something else after a symbolic link.
func Absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the current folder is gone (%w); change to another, or pass -C", err)
	}
	return Join(dir, path), nil
}

// Join is Absolute for a path that starts at dir.
func Join(dir, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path == "":
		return dir
	default:
		return dir + string(filepath.Separator) + path
	}
}

// fields is the JSON form of r. The variables that r.Policy sets travel apart, so that their values may hold any bytes.
func (r *Request) fields(setEnv *map[string]Text) []field {
	return []field{
		{"args", (*textList)(&r.Args)},
		{"file", &r.File},
		{"dir", (*Text)(&r.Dir)},
		{"env", (*textList)(&r.Env)},
		{"set_env", setEnv},
		{"umask", &r.Umask},
		{"ignored_signals", &r.IgnoredSignals},
		{"terminal", &r.Terminal},
		{"stdin", &r.Stdin},
		{"extra_file", &r.ExtraFile},
		{"logged_args", (*textList)(&r.LoggedArgs)},
		{"notices", &r.Notices},
		{"policy", (*strictPolicy)(&r.Policy)},
		{"policy_files", (*textList)(&r.PolicyFiles)},
		{"no_user_policy", &r.NoUserPolicy},
		{"read_only", &r.ReadOnly},
		{"denials", &r.Denials},
		{"unconfined", &r.Unconfined},
		{"name", &r.Name},
		{"idle_timeout", &r.IdleTimeout},
		{"owner_pid", &r.OwnerPID},
		{"tag", &r.Tag},
		{"detach", &r.Detach},
		{"own", (*textList)(&r.OwnEnv)},
	}
}

// MarshalJSON implements json.Marshaler.
func (r Request) MarshalJSON() ([]byte, error) {
	var setEnv map[string]Text
	if len(r.Policy.Env.Set) > 0 {
		setEnv = map[string]Text{}
	}
	for name, value := range r.Policy.Env.Set {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("policy: %w", errPolicyBytes)
		}
		setEnv[name] = Text(value)
	}
	r.Policy.Env.Set = nil
	return encodeObject(r.fields(&setEnv))
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Request) UnmarshalJSON(data []byte) error {
	var setEnv map[string]Text
	if err := decodeObject(data, r.fields(&setEnv)); err != nil {
		return err
	}
	if r.Umask != nil && *r.Umask&^0o777 != 0 {
		return fmt.Errorf("umask is from 0 to 511, which is 777 in octal, and not %d", *r.Umask)
	}
	for _, number := range r.IgnoredSignals {
		if err := checkSignal(number); err != nil {
			return fmt.Errorf("ignored_signals: %w", err)
		}
	}
	if r.Policy.Env.Set == nil && len(setEnv) > 0 {
		r.Policy.Env.Set = map[string]string{}
	}
	for name, value := range setEnv {
		r.Policy.Env.Set[name] = string(value)
	}
	return nil
}

// A strictPolicy also refuses a byte that JSON would replace, which
// would make a rule about another path.
type strictPolicy policy.Policy

var errPolicyBytes = errors.New("a string in it is not UTF-8; Args, Env and Dir take any bytes")

func (p *strictPolicy) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal((*policy.Policy)(p))
	// The encoder writes this escape only in place of a byte that it drops.
	if bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\ufffd`)) {
		return nil, errPolicyBytes
	}
	return data, err
}

func (p *strictPolicy) UnmarshalJSON(data []byte) error {
	if len(findEscapedBytes(data)) > 0 {
		return errPolicyBytes
	}
	return json.Unmarshal(data, strictly((*policy.Policy)(p)))
}

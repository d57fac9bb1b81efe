package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/policy"
)

// PreparedFlag is the flag by which a command line from `cordon prepare` carries a Request, as JSON.
const PreparedFlag = "prepared"

// A Request describes a sandbox, a command, or both. Every front end makes one: the command
// line, the Go API, another tool's dialect, and any client of this protocol.
//
// The fields with no JSON name of their own may hold any bytes, and travel as in wireRequest.
type Request struct {
	// Args holds the program and its arguments. For KindResolve, it holds the paths to ask about.
	Args []string `json:"-"`
	// Dir is the command's working directory, from which a new sandbox's workspace is found.
	// If it is empty or relative, it starts at cordon's own, or at that of the open sandbox.
	Dir string `json:"-"`
	// Env is the command's environment before scrubbing. Nil stands for cordon's own.
	Env []string `json:"-"`
	// Umask is the command's. Nil stands for cordon's own.
	Umask *int `json:"umask,omitempty"`
	// IgnoredSignals are those that the command starts out ignoring.
	IgnoredSignals []syscall.Signal `json:"ignored_signals,omitempty"`
	// Terminal asks for a new pseudo-terminal in place of the streams that it names.
	Terminal *terminal.Settings `json:"terminal,omitempty"`
	// Stdin says that the client will send KindStdin. Otherwise the input is a file, or else empty.
	Stdin bool `json:"stdin,omitempty"`

	// Policy is laid over the user's own policy file.
	Policy policy.Policy `json:"-"`
	// PolicyFiles are the files that Policy came from. The command cannot change them.
	PolicyFiles []string `json:"-"`
	// NoUserPolicy leaves the user's own policy file unread.
	NoUserPolicy bool `json:"no_user_policy,omitempty"`
	// ReadOnly takes back every grant but those to read.
	ReadOnly bool `json:"read_only,omitempty"`
	// Denials has the report list all that the sandbox refuses.
	Denials bool `json:"denials,omitempty"`
	// Unconfined runs the command with no sandbox at all, because a person has approved that.
	Unconfined bool `json:"unconfined,omitempty"`

	// Name is that of the sandbox to open, or of the one to run the command in.
	Name string `json:"name,omitempty"`
	// IdleTimeout ends an open sandbox once no command has run for so long.
	IdleTimeout policy.Duration `json:"idle_timeout,omitzero"`
	// OwnerPID ends an open sandbox when that process ends.
	OwnerPID int `json:"owner_pid,omitempty"`
	// Detach lets an open sandbox outlive the connection that opened it.
	Detach bool `json:"detach,omitempty"`

	// OwnEnv replaces cordon's own environment, and only a prepared command line has it. That is
	// spawned with the command's variables, which must not say where the user's policy is.
	OwnEnv []string `json:"-"`
}

// ShapesSandbox reports whether r asks for anything that is fixed once a sandbox is open.
func (r Request) ShapesSandbox() bool {
	fixed := r.Policy
	fixed.Env = policy.Env{}
	fixed.Limits.Timeout = 0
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

// plainRequest is Request without its JSON methods.
type plainRequest Request

// wireRequest is a Request as it travels.
type wireRequest struct {
	Args []Text `json:"args,omitzero"`
	Dir  Text   `json:"dir,omitzero"`
	Env  []Text `json:"env,omitzero"`
	// SetEnv is Policy.Env.Set, whose values may hold any bytes here.
	SetEnv map[string]Text `json:"set_env,omitzero"`
	// Policy stays raw, so that a command with none does not pay for package json's study of its type.
	Policy      json.RawMessage `json:"policy,omitzero"`
	PolicyFiles []Text          `json:"policy_files,omitzero"`
	OwnEnv      []Text          `json:"own,omitzero"`
	*plainRequest
}

var errPolicyBytes = errors.New("policy: a string in it is not UTF-8; Args, Env and Dir take any bytes")

// MarshalJSON implements json.Marshaler.
func (r Request) MarshalJSON() ([]byte, error) {
	wire := wireRequest{
		Args:         convert[Text](r.Args),
		Dir:          Text(r.Dir),
		Env:          convert[Text](r.Env),
		PolicyFiles:  convert[Text](r.PolicyFiles),
		OwnEnv:       convert[Text](r.OwnEnv),
		plainRequest: (*plainRequest)(&r),
	}
	if len(r.Policy.Env.Set) > 0 {
		wire.SetEnv = map[string]Text{}
	}
	for name, value := range r.Policy.Env.Set {
		if !utf8.ValidString(name) {
			return nil, errPolicyBytes
		}
		wire.SetEnv[name] = Text(value)
	}
	r.Policy.Env.Set = nil
	if reflect.ValueOf(r.Policy).IsZero() {
		return json.Marshal(wire)
	}
	var err error
	if wire.Policy, err = json.Marshal(r.Policy); err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	// The encoder writes this escape only in place of a byte that it drops.
	if bytes.Contains(bytes.ReplaceAll(wire.Policy, []byte(`\\`), nil), []byte(`\ufffd`)) {
		return nil, errPolicyBytes
	}
	return json.Marshal(wire)
}

// UnmarshalJSON implements json.Unmarshaler. It refuses unknown fields.
func (r *Request) UnmarshalJSON(data []byte) error {
	wire := wireRequest{plainRequest: (*plainRequest)(r)}
	if err := decodeStrictly(data, &wire); err != nil {
		return err
	}
	r.Args = convert[string](wire.Args)
	r.Dir = string(wire.Dir)
	r.Env = convert[string](wire.Env)
	r.PolicyFiles = convert[string](wire.PolicyFiles)
	r.OwnEnv = convert[string](wire.OwnEnv)
	if wire.Policy != nil {
		// The decoder would replace such a byte, and so make a rule about another path.
		if len(findEscapedBytes(wire.Policy)) > 0 {
			return errPolicyBytes
		}
		if err := decodeStrictly(wire.Policy, &r.Policy); err != nil {
			return fmt.Errorf("policy: %w", err)
		}
	}
	if r.Policy.Env.Set == nil && len(wire.SetEnv) > 0 {
		r.Policy.Env.Set = map[string]string{}
	}
	for name, value := range wire.SetEnv {
		r.Policy.Env.Set[name] = string(value)
	}
	return nil
}

// convert changes a list between string and Text. A nil list stays nil.
func convert[To, From ~string](list []From) []To {
	if list == nil {
		return nil
	}
	return rawtext.Convert[To](list)
}

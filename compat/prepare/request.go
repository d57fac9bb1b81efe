package prepare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// MaxRequestSize is the largest request that ReadRequest takes, in bytes.
const MaxRequestSize = 4 << 20

// A Request is a command, as Gemini CLI hands one to its sandbox manager.
type Request struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// Cwd is the command's working directory. Empty means the caller's.
	Cwd string `json:"cwd"`
	// Env is the command's whole environment, before scrubbing.
	Env map[string]string `json:"env"`
	// Policy is the current name of the permissions, and Config the old one. They add up.
	Policy Permissions `json:"policy,omitzero"`
	Config Permissions `json:"config,omitzero"`
}

// Permissions are what a Request asks for besides its workspace. A relative path starts at Cwd.
type Permissions struct {
	// AllowedPaths are writable. One that is missing stands for its directory.
	AllowedPaths  []string     `json:"allowedPaths,omitempty"`
	NetworkAccess bool         `json:"networkAccess,omitempty"`
	Sanitization  Sanitization `json:"sanitizationConfig,omitzero"`
	Additional    Additional   `json:"additionalPermissions,omitzero"`
}

// Additional are the permissions that were granted for one command.
type Additional struct {
	FileSystem FileSystem `json:"fileSystem,omitzero"`
	Network    bool       `json:"network,omitempty"`
}

// FileSystem lists read-only and writable paths. Missing ones are passed over.
type FileSystem struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

// Sanitization adjusts Scrub. Names are compared in any letter case.
type Sanitization struct {
	// Allowed beats Blocked, but keeps no credential.
	Allowed []string `json:"allowedEnvironmentVariables,omitempty"`
	Blocked []string `json:"blockedEnvironmentVariables,omitempty"`
	// Redaction is read, and changes nothing: scrubbing cannot be turned off.
	Redaction bool `json:"enableEnvironmentVariableRedaction,omitempty"`
}

// ReadRequest reads a Request in JSON. An unknown key is an error, since it may be a restriction.
func ReadRequest(from io.Reader) (Request, error) {
	var request Request
	data, err := io.ReadAll(io.LimitReader(from, MaxRequestSize+1))
	if err != nil {
		return request, err
	}
	if len(data) > MaxRequestSize {
		return request, fmt.Errorf("larger than the limit of %d MiB", MaxRequestSize>>20)
	}
	if data, err = textfile.Decode(data); err != nil {
		return request, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return request, errors.New(`it is empty; send JSON such as ` +
			`{"command": "ls", "args": [], "cwd": "/src/app", "env": {}}`)
	}
	if err := textfile.UnmarshalJSON(data, &request); err != nil {
		message := strings.Replace(err.Error(), "env must be a string", "a value in env must be a string", 1)
		return request, errors.New(message)
	}
	// A null is JavaScript's variable that is not set.
	var strict struct {
		Request
		Env map[string]*string `json:"env"`
	}
	decoder := json.NewDecoder(bytes.NewReader(textfile.PlainJSON(data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&strict); err != nil {
		return request, fmt.Errorf(`%s; a request has command, args, cwd and env, and its permissions under "policy"`,
			strings.Replace(err.Error(), "json: unknown field", "cordon cannot honour the key", 1))
	}
	for name, value := range strict.Env {
		if value == nil {
			delete(request.Env, name)
		}
	}
	return request, nil
}

func (r Request) check() error {
	if r.Command == "" {
		return errors.New("the request has no command")
	}
	if slices.ContainsFunc(append([]string{r.Command, r.Cwd}, r.Args...), hasNUL) {
		return errors.New("the command, an argument or cwd holds a NUL character")
	}
	for name, value := range r.Env {
		// On Windows a name may start with "=".
		if name == "" || strings.Contains(name[1:], "=") || hasNUL(name) || hasNUL(value) {
			shown, _, _ := strings.Cut(name, "=")
			return fmt.Errorf("env: %.80q is no name of a variable, or its value holds a NUL character", shown)
		}
	}
	return nil
}

func hasNUL(text string) bool { return strings.Contains(text, "\x00") }

func (r Request) permissions() Permissions {
	a, b := r.Policy, r.Config
	return Permissions{
		AllowedPaths:  slices.Concat(a.AllowedPaths, b.AllowedPaths),
		NetworkAccess: a.NetworkAccess || b.NetworkAccess || a.Additional.Network || b.Additional.Network,
		Sanitization: Sanitization{
			Allowed: slices.Concat(a.Sanitization.Allowed, b.Sanitization.Allowed),
			Blocked: slices.Concat(a.Sanitization.Blocked, b.Sanitization.Blocked),
		},
		Additional: Additional{FileSystem: FileSystem{
			Read:  slices.Concat(a.Additional.FileSystem.Read, b.Additional.FileSystem.Read),
			Write: slices.Concat(a.Additional.FileSystem.Write, b.Additional.FileSystem.Write),
		}},
	}
}

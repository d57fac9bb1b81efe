package specs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/landlock"
)

// Landlock is process.landlock, in the spellings of both proposals to the OCI:
// runtime-spec pull request 1111 (Ruleset, DisableBestEffort) and 1241
// (HandledAccess, EnableBestEffort).
type Landlock struct {
	HandledAccess     LandlockHandled `json:"handledAccess,omitzero"`
	Ruleset           LandlockHandled `json:"ruleset,omitzero"`
	Rules             LandlockRules   `json:"rules,omitzero"`
	EnableBestEffort  *bool           `json:"enableBestEffort,omitempty"`
	DisableBestEffort bool            `json:"disableBestEffort,omitempty"`
}

// LandlockHandled lists what is denied unless a rule grants it.
type LandlockHandled struct {
	FS      []string `json:"handledAccessFS,omitempty"`
	Network []string `json:"handledAccessNetwork,omitempty"`
	// Scoped is cordon's addition: "signal" and "abstract_unix_socket".
	Scoped []string `json:"scoped,omitempty"`
}

// LandlockRules holds the grants.
type LandlockRules struct {
	PathBeneath []LandlockPaths `json:"pathBeneath,omitempty"`
	NetworkPort []LandlockPorts `json:"networkPort,omitempty"`
}

// LandlockPaths grants rights beneath paths.
type LandlockPaths struct {
	AllowedAccess []string `json:"allowedAccess"`
	Paths         []string `json:"paths"`
}

// LandlockPorts grants rights on TCP ports.
type LandlockPorts struct {
	AllowedAccess []string `json:"allowedAccess"`
	Ports         []Port   `json:"ports"`
}

// A Port may be written as a number or as a string: the proposal has both.
type Port uint16

// UnmarshalJSON implements json.Unmarshaler.
func (p *Port) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseUint(strings.Trim(string(data), `"`), 10, 16)
	if err != nil {
		return fmt.Errorf("%s is not a port from 0 to 65535", data)
	}
	*p = Port(n)
	return nil
}

// UnmarshalJSON refuses unknown keys, unlike the rest of a spec: a misspelt one
// would silently leave a process unconfined.
func (l *Landlock) UnmarshalJSON(data []byte) error {
	type plain Landlock
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plain)(l)); err != nil {
		// The error is not wrapped, since its offset counts from the section and not from the file.
		return errors.New("landlock: " + strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// BestEffort reports whether a kernel that lacks a right may go on without it.
func (l *Landlock) BestEffort() bool {
	return !l.DisableBestEffort && (l.EnableBestEffort == nil || *l.EnableBestEffort)
}

// Parse checks the section and returns its rules, whatever the kernel.
func (l *Landlock) Parse() (landlock.Ruleset, error) {
	var set landlock.Ruleset
	for _, handled := range []LandlockHandled{l.HandledAccess, l.Ruleset} {
		err := errors.Join(
			addNames(&set.HandledFS, "handledAccessFS", handled.FS),
			addNames(&set.HandledNet, "handledAccessNetwork", handled.Network),
			addNames(&set.Scoped, "scoped", handled.Scoped),
		)
		if err != nil {
			return set, err
		}
	}
	ifMissing := landlock.MissingFails
	if l.BestEffort() {
		ifMissing = landlock.MissingWarns
	}
	for _, rule := range l.Rules.PathBeneath {
		access, err := parseGrant("pathBeneath", rule.AllowedAccess, set.HandledFS)
		if err != nil {
			return set, err
		}
		for _, p := range rule.Paths {
			if !path.IsAbs(p) {
				return set, fmt.Errorf("landlock: pathBeneath: %q is not an absolute path", p)
			}
			grant := landlock.PathRule{Path: rawtext.String(p), Access: access, IfMissing: ifMissing}
			set.Paths = append(set.Paths, grant)
		}
	}
	for _, rule := range l.Rules.NetworkPort {
		access, err := parseGrant("networkPort", rule.AllowedAccess, set.HandledNet)
		if err != nil {
			return set, err
		}
		for _, port := range rule.Ports {
			set.Ports = append(set.Ports, landlock.PortRule{Port: uint16(port), Access: access})
		}
	}
	return set, nil
}

// Fit returns the rules that abi can enforce. What it cannot is a warning under
// best effort, and else an error.
func (l *Landlock) Fit(abi landlock.ABI) (set landlock.Ruleset, warning string, err error) {
	if set, err = l.Parse(); err != nil {
		return set, "", err
	}
	set, lost := set.Fit(abi)
	if len(lost) == 0 {
		return set, "", nil
	}
	warning = fmt.Sprintf("landlock: this kernel (ABI %d) cannot enforce %s", abi, strings.Join(lost, ", "))
	if !l.BestEffort() {
		return set, "", errors.New(warning + ", and the spec turns best effort off")
	}
	return set, warning, nil
}

func addNames[S landlock.Set](set *S, key string, names []string) error {
	parsed, err := landlock.Parse[S](names)
	if err != nil {
		return fmt.Errorf("landlock: %s: %w", key, err)
	}
	*set |= parsed
	return nil
}

func parseGrant[S landlock.Set](key string, names []string, handled S) (access S, err error) {
	if err := addNames(&access, key, names); err != nil {
		return 0, err
	}
	if extra := access &^ handled; extra != 0 {
		return 0, fmt.Errorf("landlock: %s grants %s, which the handled rights leave out and so allow everywhere",
			key, strings.Join(landlock.Names(extra), ", "))
	}
	return access, nil
}

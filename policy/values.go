package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Preset names a sandbox to start from.
type Preset string

// The presets.
const (
	// PresetWorkspace is the default sandbox.
	PresetWorkspace Preset = "workspace"
	// PresetReadOnly is that with a read-only workspace.
	PresetReadOnly Preset = "read-only"
	// PresetStrict also denies the home directory's toolchains and settings, and the workspace's
	// .env files, guards tracked settings too, and passes only a few variables.
	PresetStrict Preset = "strict"
	// PresetPlain has no defaults: only what Files names is writable, and only what it
	// denies is unreadable. Credentials are neither hidden nor scrubbed, and nothing is guarded.
	PresetPlain Preset = "plain"
)

// UnmarshalText accepts the name of a preset.
func (p *Preset) UnmarshalText(text []byte) error {
	return parseChoice(p, text, PresetWorkspace, PresetReadOnly, PresetStrict, PresetPlain)
}

// Backend names a mechanism that confines.
type Backend string

// The backends.
const (
	// BackendAuto is the strongest backend that works on the host.
	BackendAuto Backend = "auto"
	// BackendContainer is Linux namespaces, with Landlock and seccomp inside.
	BackendContainer Backend = "container"
	// BackendLandlock is Landlock and seccomp alone, for a Linux host that refuses namespaces.
	BackendLandlock Backend = "landlock"
	// BackendSeatbelt is macOS's sandbox.
	BackendSeatbelt Backend = "seatbelt"
	// BackendMXC is Windows' process security environment, through MXC's launcher.
	BackendMXC Backend = "mxc"
)

// UnmarshalText accepts the name of a backend.
func (b *Backend) UnmarshalText(text []byte) error {
	return parseChoice(b, text, BackendAuto, BackendContainer, BackendLandlock, BackendSeatbelt, BackendMXC)
}

// NetMode says which network a command is on.
type NetMode string

// The network modes.
const (
	// NetNone is a loopback of the sandbox's own, and nothing else.
	NetNone NetMode = "none"
	// NetHost is the host's network, its loopback included.
	NetHost NetMode = "host"
	// NetAsk is NetNone, but a person is asked about each host that no rule names.
	NetAsk NetMode = "ask"
)

// UnmarshalText accepts the name of a mode.
func (m *NetMode) UnmarshalText(text []byte) error {
	return parseChoice(m, text, NetNone, NetHost, NetAsk)
}

func parseChoice[T ~string](target *T, text []byte, choices ...T) error {
	if slices.Contains(choices, T(text)) {
		*target = T(text)
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("%.80q is not one of %s", text, strings.Join(names, ", "))
}

// Duration is a time.Duration that is written like "90s" or "10m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText accepts a positive duration with its unit, or a whole number of days such as 14d.
func (d *Duration) UnmarshalText(text []byte) error {
	written := string(text)
	if number, isDays := strings.CutSuffix(written, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			written = fmt.Sprint(24*days, "h")
		}
	}
	parsed, err := time.ParseDuration(written)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%.80q is not a positive time with a unit, such as 30s, 10m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// Count is a positive number of things.
type Count int64

// Parse accepts a positive whole number.
func (c *Count) Parse(text string) error {
	parsed, err := strconv.ParseInt(text, 10, 32)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%.80q is not a whole number from 1 to 2147483647", text)
	}
	*c = Count(parsed)
	return nil
}

// UnmarshalJSON accepts what Parse does, quoted or not.
func (c *Count) UnmarshalJSON(data []byte) error { return parseJSONNumber(data, c.Parse) }

// CPUs is a number of processors, which may be a fraction.
type CPUs float64

// Parse accepts a number from 0.01, the least that the kernel can enforce.
func (c *CPUs) Parse(text string) error {
	parsed, err := strconv.ParseFloat(text, 64)
	if err != nil || !(parsed >= 0.01 && parsed <= 1<<16) {
		return fmt.Errorf("%.80q is not a number of processors from 0.01 to 65536, such as 0.5 or 4", text)
	}
	*c = CPUs(parsed)
	return nil
}

// UnmarshalJSON accepts what Parse does, quoted or not.
func (c *CPUs) UnmarshalJSON(data []byte) error { return parseJSONNumber(data, c.Parse) }

func parseJSONNumber(data []byte, parse func(string) error) error {
	var number json.Number
	if err := json.Unmarshal(data, &number); err != nil {
		return err
	}
	if number == "" {
		return nil // It is null, which by encoding/json's convention changes nothing.
	}
	return parse(number.String())
}

package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Backend names a mechanism that confines.
type Backend string

// The backends.
const (
	// BackendAuto is the strongest backend that works on the host.
	BackendAuto Backend = "auto"
	// BackendContainer is Linux namespaces, with Landlock and seccomp inside.
	BackendContainer Backend = "container"
)

// UnmarshalText accepts the name of a backend.
func (b *Backend) UnmarshalText(text []byte) error {
	return parseChoice(b, text, BackendAuto, BackendContainer)
}

// NetMode says which network a command is on.
type NetMode string

// The network modes.
const (
	// NetNone is a loopback of the sandbox's own, and nothing else.
	NetNone NetMode = "none"
	// NetHost is the host's network, its loopback included.
	NetHost NetMode = "host"
)

// UnmarshalText accepts the name of a mode.
func (m *NetMode) UnmarshalText(text []byte) error {
	return parseChoice(m, text, NetNone, NetHost)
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
	return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
}

// Duration is a time.Duration that is written like "90s" or "10m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText accepts a positive duration with its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a positive time with a unit, such as 30s, 10m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

package plan

import (
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// Host has moved to package hostfs.
type Host = hostfs.Host

// System has moved to package hostfs.
type System = hostfs.System

// These have moved to packages hostfs and env.
const (
	Linux           = hostfs.Linux
	MacOS           = hostfs.MacOS
	Windows         = hostfs.Windows
	SandboxVariable = env.SandboxVariable
)

// ThisHost is now hostfs.Current.
func ThisHost(dir string) Host { return hostfs.Current(dir) }

// ExactEnviron is now env.Exact.
func ExactEnviron() []string { return env.Exact() }

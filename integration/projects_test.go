//go:build linux && projects

package integration

import "testing"

// TestProjects runs testdata/projects: small projects that are built and tested with no flag but a registry's.
func TestProjects(t *testing.T) { runScriptsInEachBackend(t, "testdata/projects") }

// Package buildinfo says which cordon this is.
package buildinfo

// Version is the release.
const Version = "0.1.0-dev"

// APILevel counts the changes to the flags, policy keys and report fields that
// package sandbox relies on. They only grow, so a binary serves every caller
// whose level is at most its own.
const APILevel = 3

// APILabel starts the line of `cordon --version` that holds APILevel.
const APILabel = "api: "

// Package terminal connects a pseudo-terminal of a sandbox's own to the user's
// terminal, so that a command never holds the real one.
package terminal

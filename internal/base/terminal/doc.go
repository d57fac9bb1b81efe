// Package terminal connects a pseudo-terminal of a sandbox's own to the user's terminal, so that a
// command never holds the real one. nsinit opens the pseudo-terminal, the process that the user started
// runs the Relay, and the keeper or the reaper calls Rescue if that process is killed.
package terminal

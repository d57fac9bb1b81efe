// Package headstart starts a sandbox's second process, the keeper or the reaper, before the Go
// runtime of the first, so that the two start side by side. It guesses from the arguments. A wrong
// guess costs only time, since the process does nothing until it is asked.
//
// Linking the package is what turns it on, so only package cli imports it.
package headstart

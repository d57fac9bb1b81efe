// Package daemon runs cordon's command line again in a process that outlasts its
// caller. That process reads the flags itself, and so every file that they name.
package daemon

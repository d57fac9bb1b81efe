// Package daemon lets a named sandbox's supervisor outlast the process that asked for it.
package daemon

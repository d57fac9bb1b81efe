// Package session is the supervisor's end of the conversation with nsinit.
package session

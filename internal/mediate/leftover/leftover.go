// Package leftover lists what a sandbox without namespaces has among the host's own things, and removes that.
// The supervisor tells the reaper of each item, so that either can clean up after the other.
package leftover

import "github.com/cordon-sandbox/cordon/internal/base/rawtext"

// Kind says what an Item is.
type Kind string

// The kinds.
const (
	// File is an entry of a shared temporary directory, with all beneath it.
	File Kind = "file"
	// Socket is such an entry that is about to be bound, and so has no inode yet.
	Socket Kind = "socket"
	// Memory, Semaphores and Queue are the objects of System V IPC.
	Memory     Kind = "shm"
	Semaphores Kind = "sem"
	Queue      Kind = "msg"
	// GitEdits are the changes to git directories that the state directory at Path has records of.
	GitEdits Kind = "git"
)

// An Item is one thing to remove.
type Item struct {
	Kind Kind           `json:"kind"`
	Path rawtext.String `json:"path,omitempty"`
	// ID is a File's inode, the Unix time at which a Socket was bound, or the id of an IPC object.
	ID uint64 `json:"id,omitempty"`
}

// An Update adds an Item to a Set, or says that it is gone.
type Update struct {
	Item
	IsGone bool `json:"gone,omitempty"`
}

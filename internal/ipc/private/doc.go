// Package private is the protocol between a sandbox's own processes, which are all the same binary, so it
// may change in any release. The supervisor, on the host, has one socket to the keeper and one to nsinit.
// Whoever reads the end of its socket takes the supervisor for dead, and ends the sandbox.
//
// A run in the container backend goes like this:
//
//	to the keeper   Up         answered by Ready, once nsinit runs
//	to nsinit       Confine    answered by Ready
//	to nsinit       Start      answered by Ready, and followed by an Event when the command ends
//	to the keeper   Down       answered by Ended, once all is cleaned up
//
// Failed can take the place of any Ready. The landlock backend has no keeper, and its reaper takes
// nsinit's place: it gets Scratch and ConfineReaper, and then the same Start.
//
// # A run
//
// A frame is a version, a length, a kind and JSON, with descriptors attached. A run is Begin and Up to the keeper,
// then Confine and Start to nsinit, and then Down. Arguments, variables and streams travel in Start, because
// libcontainer would mangle bytes that are not UTF-8, add HOME, and chown the streams.
//
// A role watches its socket, and has no parent-death signal: the socket's end comes under SIGKILL too, and does not
// follow one thread of the caller. So the keeper, which outlives a killed supervisor, owns all that needs cleaning
// up: cache layers, placeholders, git's flags, the cgroup and the terminal's modes.
package private

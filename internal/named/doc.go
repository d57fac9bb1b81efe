// Package named keeps a sandbox open for many commands, and finds it again by its name.
//
// Serve is the life of such a sandbox's supervisor. Enter, Allow, Down and List are its clients,
// which speak the control protocol. The registry, in cordon's state directory, leads them to it.
//
// # Method
//
// up starts the same processes, with the supervisor detached, and each in is one more Start. The supervisor keeps
// time and writes the report, so a client only relays its terminal and signals.
//
// All commands share one Landlock domain, or they could not signal each other. nsinit is the parent of each. It marks
// a command's processes with a resource limit, since a subreaper or a cgroup for each would cost more than the
// command's start, and a command could kill the subreaper. A command on a terminal also gets a session leader, forked
// in C.
//
// To check the guards, the supervisor resolves the Policy again and sends the keeper the new restrictions. A late
// guard is cloned from the sandbox's own tree, so that it uncovers no mask. A pin must lie under the writable mount,
// so at up the keeper mounts each writable folder twice, and later adds pins to the lower of the two.
//
// A single run is in the same registry, with the same socket. It registers while its command starts, and takes no
// lock that another run could hold.
//
// For cordon allow of a path, the keeper builds the mount with its masks and guards in a tree of its own, and
// attaches that in one step. Landlock's rule for home or /tmp also covers what is mounted there later. Without
// mounts, the supervisor performs the reads and writes of such a path.
//
// # Guards
//
// What is writable changes only by allow. Before each command, and after it, the sandbox takes on every restriction
// that a fresh one would have: guards for a new repository or new settings, a credential store that has appeared, a
// new match of a glob. None is lifted before down, short of removing its file.
//
// So a repository that one command makes is guarded for the next, as between two fresh runs. Guards hold for the
// whole sandbox, so they also bind a command that is still at work in that repository. A clone is spared: while git
// runs in the sandbox, a new repository without an index gets no guards.
//
// The check is free while inotify shows no change to the files that matter. One that it does not see, such as a
// change by another machine, counts within ten seconds. With a glob, or --preset strict, each command pays for the
// search. So it does if the top three levels have more folders than a quarter of fs.inotify.max_user_watches. If the
// host replaces a writable folder, commands are refused; if it replaces a cache's, that becomes read-only.
//
// What a command leaves for the host to run is held, and named by the next command to end, or by down. While a
// background process lives, cordon cannot tell its new files from your own, and holds both.
//
// # Who can enter
//
// Only the user who made it, and not from inside any sandbox. Its socket has no name in the file system: the way to
// it is through the supervisor's descriptors in /proc, which the kernel closes to other users, to other user
// namespaces and to whatever is under Landlock. The supervisor also checks each client's user and user namespace.
//
// Commands share one sandbox, so each can signal the others and read their environments. None can signal the process
// that serves them, or lower its limits or priority. For that, prlimit cannot change a process by its pid.
//
// # Without namespaces
//
// Outside the writable folders nothing can be hidden later: a command is refused if a new file there matches one of
// your --deny rules, and each is told of a credential or of settings that have appeared. Killing both of cordon's
// processes at once leaves the sandbox's running. On a terminal, /dev/stdout cannot be opened again, but /dev/tty
// can. Nor can /dev/stdin, if it is a hidden file. pidfd_send_signal is missing.
package named

// Package files performs the calls on files that a sandbox's own walls cannot judge. It runs in the supervisor, as
// a handler of the sandbox's seccomp listener.
//
// In both Linux backends it takes the writes to guarded settings, and the rename by which git replaces its config.
// Without mounts it also stands in for them: it performs every write in a folder that holds a guard, every change of a
// mode or a time, the use of /tmp and of new terminals, and where a file in a writable folder is hidden, every read.
//
// It reads a call's arguments once, follows the path as the kernel would, and pins the directory that it comes to.
// It judges that directory by its real path, and acts through the pinned descriptor. A call that it lets continue
// meets mounts or Landlock rules that allow no more than it would.
package files

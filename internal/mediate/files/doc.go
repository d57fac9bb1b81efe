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
//
// # Files without mounts
//
// The package follows each path itself, with /proc/self meaning the caller, on a thread that has no more capabilities
// than the command.
//
//   - To get guards in a writable folder: Landlock allows no write there. The supervisor performs each one that no
//     guard forbids. Granting the folder's other entries one by one would spare no new folder, such as node_modules,
//     and would rule out a later guard.
//   - To get a hidden file there: Landlock allows reading, which executing needs. The supervisor performs every open
//     of a file for reading. A stand-in is a file in memory, under a descriptor from 864 to 895, whose fstat is
//     trapped so that cp takes it for the real one.
//   - To get a draft, or a single file that the host has replaced: Landlock allows the file that was there at the
//     start. The supervisor sees every open, and performs only those.
//   - To get modes, owners, times, attributes: Landlock has no say. The supervisor performs each change, on a pinned
//     file.
//   - To get entries in /tmp: Landlock has rules on a few spare inodes, made at the start. The supervisor renames a
//     spare to each new name, and takes it back. A link would do for any number, but cp -r and find would not follow
//     it.
//   - To get terminals: Landlock closes /dev/pts. The supervisor opens each new one, and opens it again by a handle
//     that dies with it.
//   - To get System V IPC, and signals before ABI 6: Landlock has no say. The supervisor makes the objects, and
//     checks the ids, which are in registers.
//
// The reaper is told of each entry and object, so that it removes them if the supervisor is killed.
package files

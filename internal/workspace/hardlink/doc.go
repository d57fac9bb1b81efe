// Package hardlink keeps a write in a writable directory from reaching a file elsewhere through a hard link,
// such as those that pnpm and uv make to their stores. Before a command starts, each file that also has a name
// outside is separated: it is replaced by a copy. A file whose names are all writable stays as it is.
//
// # What is covered
//
// pnpm and uv link installed files to a store that all your projects share. Before a command starts, cordon replaces
// each such file by a copy with the same mode, owner and times. Links whose names are all writable stay links. If a
// copy cannot be made, or would leave less than 1 GiB free (a twentieth, on a small disk), the command does not
// start. Nothing is copied under --review, or under the read-only and plain presets.
//
// A node_modules, or a folder with a pyvenv.cfg, is found within three levels of each writable folder. It is found at
// any depth if one lies within those levels, or if there are at most 300 folders. These links are not covered:
//
//   - One that the host makes while a command runs, until the next command starts.
//   - One that the host makes *from* a single installed file to a place outside, until that file's folder changes.
//   - A file that you name with --write, and the other projects in a home folder that you name so.
//
// # Method
//
// No mount or Landlock rule tells a file's names apart. So package hardlink replaces each file that has a name
// outside by a reflink or a copy, while the sandbox is built. Trapping opens with seccomp would copy less, but it
// needs Linux and the one listener, must also catch chmod and its like, and slows every write. A file is shared if
// its link count exceeds the names found in the writable folders. Its copy is renamed into place under a lock on the
// original, so that concurrent starts lose no write.
//
// The search for .env files tells whether the workspace has package folders, so one without pays nothing more. For
// the others, a memo in the state folder has the tree of folders with their inodes and change times, and a start
// lists only those that changed. A link made *from* the workspace changes no folder there, so one file of each
// package folder is checked too, which catches cp -al. A named sandbox watches the folders with inotify, and scans
// only after an event.
package hardlink

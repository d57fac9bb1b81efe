// Package changes keeps what a run wrote under review, or what was held at its end, and applies it.
// A set's directory:
//
//	set.json             its format's version, the run's restrictions, and once sealed its entries
//	workspace            the workspace's path, which tells whose set it is if set.json is damaged
//	modes.json           a line for each file that had to be made readable
//	layers/HASH/upper    the overlay's upper directory for one writable path, or a file's copy
//	layers/HASH/before   until the set is sealed, the encoded tree of that path as the run began
//
// The run keeps the directory locked, and then seals the set: it lists the changes in set.json. From
// then on, the layers only supply the files' content. A set of release 0.1.0 has neither workspace nor before.
// A held set is sealed from the start, and its layers have copies of the held files.
//
// # Applying
//
// apply gives the tree that running directly would have given, commits included. A git folder outside the workspace,
// and each --write path, belongs to the same set. Caches are kept as in any run. A path may have any length, and a
// sparse file stays sparse.
//
//   - Conflicts. If the host has made, changed, moved or deleted a path of the set since the run began, apply names
//     all such paths, writes nothing, and exits with 125. --force overwrites them; discard PATH keeps the host's. A
//     file that the run moved and the host deleted during the run is a conflict too, and so is a new name in home
//     that the host also has.
//   - Hard links. A changed file is replaced, so its other hard links keep the old content. list shows those that lie
//     in the writable paths, and apply names each such file.
//   - Git's objects. If the host has moved a reference, the objects that the run pruned are kept.
//   - Symbolic links. It follows none. A folder that the host has replaced by a link is a conflict.
//   - Guards. It drops, and names, each change to a path that was guarded during the run or is now.
//   - Git's config. Only the edits that run no program are kept, and are merged by key. The others are named, and
//     dropped.
//   - Crashes. Each file is replaced in one step, and the set stays whole until the end. After a crash or a full
//     disk, run apply again. Discarding a half-applied set needs --force, since a renamed file may exist only there.
//
// # The host's changes during a review
//
// To know what the host changes meanwhile, cordon looks at the size, times and inode of each file in the writable
// paths before the command starts. It reads no content, and keeps the list until the run ends. Performance has the
// cost.
//
// Where that list is damaged, or lacks a folder that you cannot read or that lies over 512 deep, cordon goes by the
// host's times. It may then name a conflict that is none.
//
// # Limits of a review
//
// These come from the kernel's unprivileged overlays:
//
//   - Renaming a folder that was there before the run gives EXDEV. mv copies it instead; git mv fails.
//   - A file whose owner or group is not yours cannot be changed inside ("Value too large for defined data type").
//   - A write does not reach the other hard links of a file, and a new link to an old file is applied as a copy. A
//     local git clone needs --no-hardlinks.
//   - What the host changes while the run goes on may or may not show inside.
//
// A single file named by --write is copied at the start, and apply needs to write in its folder. The times of files
// that were only touched are not applied.
//
// Cordon refuses to run, even with --best-effort, where it cannot hold a write back: in the landlock backend, for a
// writable folder that has a mount in it or is /, for root in another user's workspace, and where the state folder's
// file system cannot be an overlay's upper layer. --print-spec cannot describe such a run.
package changes

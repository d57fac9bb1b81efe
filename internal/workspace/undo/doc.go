// Package undo keeps a restore point before each run, records what the run changed, and takes that back.
// It scans the writable directories before and after, and stores only content that is new. Its directory:
//
//	objects/XX/HASH              a file's content, by its SHA-256, for all workspaces
//	trees/KEY                    the last scan of one writable path, with the hash of each file
//	runs/KEY/ID.jsonl            a run of one workspace: a line for the Run, and one for each tree.Change
//	runs/KEY/open/NAME/          a run that goes on, or was killed: its run.json, and its scans from before
//	runs/KEY/open/NAME/ended     written when the last process of a killed run is gone
//	told/KEY                     marks what the user knows not to be kept
//	garbage                      the bytes that objects may hold for nothing
//
// A Run and a scan each start with their format's version. Whoever changes runs/KEY holds its file "lock", and
// whoever stores an object holds the top one, shared, until a scan or a Run refers to that.
//
// # Other people's work
//
// Undo touches only the paths that the runs changed. If you have changed one of them since, it names that and writes
// nothing.
//
// Cordon finds changes by scanning before and after, so it cannot tell who wrote. What you save in an editor while a
// command runs counts as the run's. If cordon was killed, so does all that changes until its next start in that
// workspace. --dry-run shows it, and undoing the undo brings it back. To spare the work of others, undo:
//
//   - never deletes a git object, unless the run made the whole repository;
//   - leaves the branch, HEAD and index of another worktree, unless they were removed, and new branches and stashes
//     if that was in use;
//   - names the runs that went on at the same time.
//
// It follows no symbolic link, and puts each file on disk before it replaces any. After a crash or on a full disk,
// run it again.
//
// # Bounds
//
// A workspace keeps at most 500 runs. A folder of more than a million files is not covered. Cordon leaves a twentieth
// of the disk free, or 2 GiB if that is less: when room is short, it keeps the smallest files. A run goes on even if
// nothing can be kept, and says so.
package undo

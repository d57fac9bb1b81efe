// Package gitedit changes a git directory for the time of a run, so that git takes denied paths for
// unchanged. It sets the skip-worktree flag on their entries in the index, and makes an empty
// info/exclude to mount on. It runs no git and follows no link.
//
// Each change is first written to a record in a registry, and the run locks that record. Runs that need
// the same change each have a record of it. Whoever finds a record unlocked takes back what no
// locked one lists. A flag that no record lists is the user's, and stays.
//
// # Denied paths in a checkout
//
// Git would take a masked folder's files for deleted, and cannot add the device that masks a file. Three things
// prevent that:
//
//   - A folder's mask: It has mode 000, so a lookup gives EACCES, which git never takes for a deletion. This holds if
//     the index is locked, or a command clears the flags. A mask with a grant beneath it needs mode 111, and relies
//     on the flags alone.
//   - Tracked files: The keeper sets skip-worktree on their entries, under git's index.lock. It keeps the index's
//     time, on which git's check for racy files depends, and joins a split index into one file. A read-only index
//     gets a flagged copy mounted on it.
//   - Untracked paths: The keeper mounts a copy of info/exclude that lists them. If a writable repository lacks that
//     file, an empty one is made for the run.
//
// The keeper opens these files through the sandbox's own tree, so it reads and writes only what a command could.
// Under --review the flags therefore land in the change set, and are cleared there. An index that the run left
// unchanged is dropped from the set.
//
// Each run first writes a record of its changes, whose format has version 1, to git/ in the state folder, and locks
// it. At its end, every run takes back what only unlocked records list. That covers concurrent runs and crashes, and
// leaves the user's own flags alone. A record goes by path, so a repository that is moved or copied during a run
// keeps the flags. Under --preset plain the records are in the keeper's memory, and are lost if the keeper itself is
// killed.
//
// # What git then does
//
//   - While the sandbox runs, the denied files have the skip-worktree flag in the real index. So git outside
//     overlooks your edits to them until it ends, and git add and git rm need --sparse for them. Under --review and
//     in a read-only workspace, the real index gets no flag.
//   - .git/info/exclude is read-only inside.
//   - A switch or rebase that would change a denied file fails. git add -A stops at a denied file in a sparse
//     checkout, and at an untracked one that a ! line in .gitignore matches.
//   - git stash -u, git clean -d, and what reads a denied folder's history, such as git gc, may warn Permission
//     denied, and work all the same.
package gitedit

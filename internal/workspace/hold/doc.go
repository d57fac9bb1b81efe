// Package hold finds what a run has left that would make the host run a program unasked. It takes that off the
// host, and keeps it as a change set. It works on the scans of package undo, as their Inspector. Its directory:
//
//	1/marks/NAME          content that must not pass for git's own, since a run wrote it
//	1/written/NAME        the same, for the blobs that a run added under ordinary names
//	1/reverts/HASH        the changes that bring back a file of the user's, which git has taken away
//	1/settled/KEY         what was last decided for a path, for the runs that went on at that time
//	1/settled/HASH        the content of such a file
//	1/hidden/KEY          the paths of a workspace that matter, and that its scans leave out
//
// The number is the format's version. A command may be at work in the files, so nothing is written through a link.
//
// # What passes
//
//   - A tracked file whose new content git had before the run, as after git switch, stash pop or rebase. Content that
//     was held does not pass in this way until you apply it, and neither does content that a run staged or committed,
//     under any name. That holds for each repository apart. What an earlier run packed, or what its last fetch
//     brought for such a path, does count as git's.
//   - A change that exactly takes back such a one, as when git stash pop returns an untracked file.
//   - A deletion that git made, or that of a whole project. A project or repository that only moves keeps its files.
//   - Project settings in dependencies: node_modules, vendor and the like, submodules, and the files that come with a
//     new clone.
//   - Your own edits of a guarded file.
//
// # When it looks
//
// It compares the two scans of the restore point, which it also makes under --no-undo. The log and undo see the files
// as they are left.
//
//   - During the run, a change to a guarded file stays inside, and what you save there is yours. A new file is on the
//     host. Outside a guarded folder a scan cannot tell who wrote it, so one that you make meanwhile is held too.
//   - On macOS and Windows, and on Linux without a listener, the tracked settings are like new files in that. So is
//     git's config on the first two, where the other settings are read-only.
//   - After a kill, the next run in that workspace, or changes, log or undo, holds what the run left. On Linux, what
//     you have written since stays.
//   - A named sandbox checks the usual places after each command: the tops of checkouts, their git folders, and the
//     command's folder. It checks the whole tree when its commands pause, at each restore point, and at down. A
//     checkout or rebase in progress waits for git to end.
//   - In a folder that no restore point covers, it checks the usual places, and new repositories up to three folders
//     deep. One that everyone may write, such as /tmp, is not checked.
//   - In an existing node_modules**, or another folder that scans leave out, it checks only the repositories that an
//     index or a .git points to.
//
// Where no set can be written, as on a full disk, each file is renamed to end in .held, and a notice says so.
package hold

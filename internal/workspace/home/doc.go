// Package home keeps the home directory that a workspace's sandboxes have in place of the user's. Tools make
// their hidden directories in it. Cordon makes the mount points or links by which the user's files show there.
//
//	layout.json     its format's version, and the entries that cordon has made
//	home/           the home directory itself, which commands can write
//	copies/HASH     the text that a link shows, where no mount can
//	covered/HASH    what a command had made in the place of an entry, until the entry goes
//
// Each run locks the directory, shared. A lock on layout.json orders the changes to it.
//
// # Why it is a plain folder
//
// It is a plain folder in the state folder, bound over the user's. An overlay would start each run clean, but
// concurrent runs could not share their tools' locks, and a killed run would lose what it wrote. The price is that
// mount points last: the supervisor makes them before each start, records them, and removes the stale ones when no
// other run holds the folder. Each of the user's own names at the top gets a mask.
//
// No mount or Landlock rule tells a new hidden name from any other. So the last run to leave moves the others into a
// change set.
//
// A cache is an overlay of the host's folder, in which the host may log in during the run. The keeper puts a layer of
// whiteouts over the host's for the stores and settings that are absent, so these never show.
//
// The search for a project's .env files lists folders that the search for repositories only probes. To keep that
// cheap in a large tree, a memo in the state folder has the inode and change time of each folder that held none.
//
// # Without mounts
//
// The landlock backend and macOS cannot put another folder in the place of yours. There HOME names the workspace's
// own, in cordon's state folder, with links to what is open and copies of your settings. Variables such as
// XDG_CONFIG_HOME follow it, and so do Maven and Gradle.
//
//   - A run whose flags would replace a folder that another is using gets a home for itself alone.
//   - Removing a link there succeeds, changes nothing of yours, and gets a notice.
//   - A file that a start-up file sources from a folder that is not hidden cannot be read if it holds a secret.
//   - A few settings stay readable at their real path while they hold no secret, because tools look there: included
//     and sourced files, and those above the workspace, which with a yarn.lock include ~/.npmrc. A secret that you
//     append to one during the run can be read.
//   - On macOS a new name stays in the workspace's home, where the notice says. On Windows home is closed, and tools
//     get no folder in it.
package home

// Package layer takes a command's writes to guarded files, so that they are known from the user's own.
//
// A write to a file that the host has goes to a draft, and the host's file stays as it is. A removal, a new
// file and one that git makes again reach the host, as `git switch` needs, and the layer keeps what was there.
// Its directory:
//
//	layer.json    the format's version, and the guards that the command has removed
//	KEY.json      what was done to one path
//	KEY.before    the host's content before that
//	KEY.draft     the content that the command wrote in its place
//	KEY.view      a git config as the command sees it
//
// The run keeps the directory locked. It is made with the first write.
//
// # Why there is no overlay
//
// Where a writable folder has guards, every call that writes by a path is trapped. Most go on, to meet the mounts.
// Trapping only rename would serve git's config, but would leave a guard open whenever its mount is off, and git
// switch could not change a tracked hook.
//
// A write to a guarded setting goes to a layer. An overlay over each folder of settings would be simpler, but it
// cannot cover a single file, and during a long run one side's git switch would leave the other with stale files to
// commit. So only a write to an existing file gets a draft, which the keeper mounts on that path. Git removes a file
// and makes it again, and those calls are performed on the host's files, with the old one kept. Once the command has
// closed such a file, which a lease shows, the layer notes its hash, and a later change is the user's.
//
// Git's config is merged by key under git's own lock, and written in place: a rename would take the mount off in
// every sandbox.
package layer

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
package layer

// Package gitedit changes a git directory for the time of a run, so that git takes denied paths for
// unchanged. It sets the skip-worktree flag on their entries in the index, and makes an empty
// info/exclude to mount on. It runs no git and follows no link.
//
// Each change is first written to a record in a registry, and the run locks that record. Runs that need
// the same change each have a record of it. Whoever finds a record unlocked takes back what no
// locked one lists. A flag that no record lists is the user's, and stays.
package gitedit

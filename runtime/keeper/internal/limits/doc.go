// Package limits applies a spec's resources to a sandbox's whole process tree. It runs in the keeper.
// A limit is enforced by a cgroup or by an exact equivalent, or else reported as unenforced.
package limits

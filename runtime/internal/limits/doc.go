// Package limits bounds a sandbox's whole process tree: by a cgroup where one can
// be had, and else by an exact equivalent or not at all.
package limits

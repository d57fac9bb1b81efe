// Package limits bounds the memory, processes and CPU time of a sandbox's whole process tree. It runs in
// the keeper. A limit is enforced by a cgroup or by an exact equivalent, or else reported as unenforced.
package limits

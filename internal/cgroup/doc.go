// Package cgroup bounds the memory, processes and CPU time of a sandbox's whole process tree. The keeper or the
// reaper makes the cgroup, stays outside it, and removes it. A limit that cannot be set is reported as unenforced.
package cgroup

// Package cgroup bounds the memory, processes and CPU time of a sandbox's whole process tree. The keeper or the
// reaper makes the cgroup, stays outside it, and removes it. A limit that cannot be set is reported as unenforced.
//
// # Where the cgroup lies
//
//   - root: is made directly, on cgroup v1 or v2.
//   - a user whose systemd runs, on cgroup v2: lies in a transient scope, cordon-*.scope, which cordon asks for at
//     $XDG_RUNTIME_DIR/systemd/private.
//   - a user in a delegated cgroup v2: is made beside the caller's own.
//
// A limit that cannot be set is refused, unless you pass --best-effort. The exception is --pids in the container
// backend, which RLIMIT_NPROC then enforces. Where systemd does not give users the cpu controller, --cpus needs
// Delegate=cpu memory pids in a drop-in for user@.service.
//
// # Who makes it
//
// The keeper or the reaper makes the cgroup and stays outside it, so that no limit keeps it from cleaning up. The
// keeper moves nsinit in. The reaper's commands join between fork and exec, through descriptors that it opened. A
// command cannot write the cgroup's files, and seccomp refuses clone3, which could start a child in another cgroup
// without a write.
//
// For an ordinary user, that process first asks systemd for a delegated scope, and moves to a leaf of it. The limits
// go on a second leaf, and not on the scope: systemd would accept one whose controller it lacks, and would remove the
// count of OOM kills with the last command. Systemd removes the scope once it is empty, however its processes ended.
//
// A child inherits oom_score_adj and RLIMIT_NPROC, so nsinit takes on the commands' values while it starts one, and
// then goes back to its own. The session leader of a command on a terminal in a named sandbox therefore has the
// commands' values too. In a sandbox's spec, a positive process.oomScoreAdj is for the commands alone.
//
// Mounts with the option x-cordon.shared and the same size are folders of one tmpfs. Without the option, each has its
// own.
package cgroup

// Package denials reports what a sandbox refused. It runs in the supervisor, as the handlers of the
// sandbox's seccomp listener.
//
// For a call that names a file or an address, it predicts from the Plan whether the mounts, Landlock or
// the network namespace will refuse it. The call continues either way, so a wrong prediction costs only
// a wrong report. A call that the seccomp profile forbids is recorded and fails.
//
// Without --denials it looks only at connections by TCP, and at the forbidden calls that a flag allows.
//
// # What it misses
//
//   - To hear the names of hosts, cordon runs its proxy even if no host is allowed, and sets the proxy's variables.
//   - It does not see lstat or access, and lists a stat only in a closed folder that is not hidden. So a program that
//     only tests for a file may leave no denial. Nor does it list writes to /proc and /sys, set-id modes, signals, a
//     link or rename that fails with EXDEV, or calls that fail with ENOSYS so that programs try another way.
//   - A scrubbed variable is no denial: the report and cordon explain list those.
//   - Python's __pycache__ and Go's telemetry are left out, since those tools try them at every start and do without.
//   - Where the landlock backend has no Unix sockets, it refuses to make one, and no connection to one is listed.
//   - A signal can interrupt a call that waits for the listener, which a program may see as EINTR.
//   - Linux allows one listener, so nothing can be watched inside a sandbox that has one; nor where cordon may not
//     read its commands' memory. The report's watched is then false, and unenforced says why.
package denials

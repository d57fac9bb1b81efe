// Package processes tells the processes of a sandbox that has no PID namespace from the host's, by /proc. On a kernel
// whose Landlock cannot, it keeps the sandbox's signals among them.
package processes

// Package sockets gives a sandbox without a network namespace a loopback of its own. It runs in the
// supervisor, as handlers of the seccomp listener.
//
// The supervisor makes each TCP and UDP socket, hands it to the command, and keeps a copy, on which it performs
// bind, listen and connect. The ports that a command names exist only in a table here. Each stands for a free
// port of the host's loopback, where a BPF program turns away whatever the supervisor did not send.
//
// A socket can do no harm by itself. A UDP socket is shut down for writing, so the supervisor sends its datagrams.
// A bind or a connect is left to the kernel only where Landlock would refuse it on any other socket.
package sockets

// Package sockets gives a sandbox without a network namespace a loopback of its own. It runs in the
// supervisor, as handlers of the seccomp listener.
//
// The supervisor makes each TCP and UDP socket, hands it to the command, and keeps a copy, on which it performs
// bind, listen and connect. The ports that a command names exist only in a table here. Each stands for a free
// port of the host's loopback, where a BPF program turns away whatever the supervisor did not send.
//
// A socket can do no harm by itself. A UDP socket is shut down for writing, so the supervisor sends its datagrams.
// A bind or a connect is left to the kernel only where Landlock would refuse it on any other socket.
//
// # What stops whom
//
//   - Who must not the host, connect to a listener: A decoy shares the real port by SO_REUSEPORT. A BPF program gives
//     it every request but the one that the supervisor is making. A socket filter would be simpler, but on TCP new
//     kernels want CAP_NET_ADMIN for one.
//   - Who must not the host, send to a UDP socket: Its filter keeps only a datagram that ends in a random seal, and
//     cuts that off.
//   - Who must not a command, send by UDP: Each socket is shut down for writing, and the supervisor sends for it. A
//     filter sees only descriptors' numbers, so UDP sockets get a range of their own, and other writes are not
//     trapped.
//   - Who must not a command, swap a descriptor under a call: bind is left to the kernel only from ABI 4, connect
//     only from ABI 9, and listen never. So the supervisor makes Unix sockets too, and connects one through a
//     descriptor of a file on which the sandbox listens.
//   - Who must not a stray, serve the host once the decoys are gone: accept is trapped, and so fails without the
//     supervisor.
//
// close is not trapped. The supervisor looks in /proc for whether a command still has a socket, when that decides a
// call and four times a second. An inner cordon's Landlock cannot see what the outer supervisor connects, so there it
// counts as ABI 8.
//
// # Differences from a network namespace
//
//   - The host's interfaces are listed, and their addresses lead to the sandbox's own servers. There is no multicast,
//     broadcast, ping, TCP Fast Open or socket filter.
//   - ss and /proc/net show the host's table, where each of the sandbox's ports has another number. So does
//     getsockname on an accepted socket, if the kernel lacks tcp_diag.
//   - A listener's backlog is always the largest. Clients that a closed listener never accepted are reset up to a
//     second late.
//   - A UDP socket gets a descriptor from 896 to 1023. Under another number, as when all are taken or it was passed
//     to another process, it can send only by sendto with an address. A datagram holds at most 65,499 bytes. If the
//     host uses the sender's port, the receiver sees another, at which answers arrive too.
//   - SO_PEERCRED on a Unix socket gives the right user, but cordon's process id. Connecting to a path needs the
//     kernel's unix_diag. Unix datagram sockets need Linux 7.1. Before 6.7, getpeername shows a server's path with a
//     folder in /proc.
//   - If cordon is killed, these calls fail. Until the command has been ended, a thread that already waits in accept
//     can get one connection from the host's loopback.
package sockets

//go:build cgo

// This does what role.Start does, before the Go runtime has started.

#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "headstart_linux.h"

int cordon_early_pid, cordon_early_socket, cordon_early_outcome;

// Other C libraries do not tell a constructor the arguments.
#ifdef __GLIBC__

enum { socket_fd = 3, out_of_the_way = 40 };

static bool starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

// guess returns the role that the arguments are likely to need, or 0.
static char guess(int argc, char **argv)
{
	char role = geteuid() == 0 ? CORDON_EARLY_KEEPER_AS_ROOT : CORDON_EARLY_KEEPER;
	if (argc < 3)
		return 0;
	const char *name = basename(argv[0]);
	if (strcmp(name, "bwrap") == 0 || starts(name, "codex-linux-sandbox"))
		return role;
	if (strcmp(argv[1], "control") == 0)
		return strcmp(argv[2], "--fds") == 0 ? role : 0;
	if (argv[1][0] != '-' && strcmp(argv[1], "sandbox") != 0)
		return 0;
	// With these, an engine's subcommand follows.
	if (starts(argv[1], "--root") || starts(argv[1], "--log") || starts(argv[1], "--systemd-cgroup") ||
	    starts(argv[1], "--cgroup-manager") || strcmp(argv[1], "--debug") == 0)
		return 0;
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--") == 0)
			return role;
		if (strcmp(argv[i], "--backend=landlock") == 0 ||
		    (strcmp(argv[i], "landlock") == 0 && strcmp(argv[i - 1], "--backend") == 0))
			role = CORDON_EARLY_REAPER;
	}
	return 0;
}

static bool put(const char *path, const char *format, unsigned int id)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && dprintf(fd, format, id) > 0;
}

static bool map_root_to(unsigned int uid, unsigned int gid)
{
	return put("/proc/self/setgroups", "deny", 0) && put("/proc/self/uid_map", "0 %u 1", uid) &&
	       put("/proc/self/gid_map", "0 %u 1", gid);
}

// become executes cordon in a role, after writing that role to outcome. It returns only if it fails.
static void become(char role, int socket, int outcome)
{
	unsigned int uid = geteuid(), gid = getegid();
	if (setsid() < 0 || chdir("/") < 0)
		return;
	int namespaces = role == CORDON_EARLY_KEEPER ? CLONE_NEWUSER | CLONE_NEWNS : CLONE_NEWNS;
	if (role != CORDON_EARLY_REAPER && unshare(namespaces) < 0)
		role = CORDON_EARLY_REAPER; // Its backend will be tried next.
	if (role == CORDON_EARLY_KEEPER && !map_root_to(uid, gid))
		return;
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || dup2(socket, socket_fd) < 0)
		return;
	if (write(outcome, &role, 1) < 0)
		return;
	char *argv[] = {role == CORDON_EARLY_REAPER ? "cordon:reaper" : "cordon:keeper", NULL};
	char *envp[] = {role == CORDON_EARLY_REAPER ? "GOMAXPROCS=1" : "GOMAXPROCS=2", NULL};
	execve("/proc/self/exe", argv, envp);
}

// move_aside keeps a pair from passing for what the caller left open, as in bwrap's --args 3.
static bool move_aside(int pair[2])
{
	for (int i = 0; i < 2; i++) {
		int moved = fcntl(pair[i], F_DUPFD_CLOEXEC, out_of_the_way);
		close(pair[i]);
		pair[i] = moved;
	}
	return pair[0] >= 0 && pair[1] >= 0;
}

static bool is_usual_start(void)
{
	struct sigaction children;
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			return false;
	}
	// While SIGCHLD is ignored, a child's pid is free for reuse once it ends.
	return sigaction(SIGCHLD, NULL, &children) == 0 && children.sa_handler != SIG_IGN;
}

__attribute__((constructor)) static void start_early(int argc, char **argv)
{
	int sockets[2] = {-1, -1}, outcome[2] = {-1, -1};
	char role = guess(argc, argv);
	if (role == 0 || !is_usual_start())
		return;
	pid_t pid = -1;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && move_aside(sockets) && pipe(outcome) == 0 &&
	    move_aside(outcome))
		pid = fork();
	if (pid == 0) {
		become(role, sockets[1], outcome[1]);
		_exit(write(outcome[1], "!", 1) < 0 ? 2 : 1);
	}
	close(sockets[1]);
	close(outcome[1]);
	if (pid < 0) {
		close(sockets[0]);
		close(outcome[0]);
		return;
	}
	cordon_early_pid = pid;
	cordon_early_socket = sockets[0];
	cordon_early_outcome = outcome[0];
}

#endif

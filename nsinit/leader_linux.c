//go:build cgo

// The leader is a fork of a process with threads, so it must not allocate or take a lock.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "leader_linux.h"

#ifndef SYS_close_range
#define SYS_close_range 436 // This holds on every architecture that Go has, except MIPS.
#endif

// These are the leader's only two descriptors, after keep_only.
enum { terminal = 0, reports = 1 };

// keep_only closes the descriptors inherited from the server, among which are other commands' streams.
static void keep_only(int terminal_fd, int report_fd)
{
	dup2(terminal_fd, terminal);
	dup2(report_fd, reports);
	if (syscall(SYS_close_range, 2, ~0u, 0) == 0)
		return;
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	for (rlim_t fd = 2; fd < limit.rlim_cur && fd < 1 << 20; fd++)
		close(fd);
}

static void report(int value)
{
	if (write(reports, &value, sizeof(value)) < 0)
		_exit(1);
}

// wait_for_end reports each stop of the command, and on SIGUSR1 continues it in the foreground.
// It returns once the command has ended, and leaves it for the server to reap.
static void wait_for_end(pid_t command)
{
	sigset_t awaited;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGUSR1);
	for (;;) {
		siginfo_t change = {0};
		if (waitid(P_PID, command, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0)
			return;
		if (change.si_pid != 0 && change.si_code != CLD_STOPPED)
			return;
		if (change.si_pid != 0) {
			report(change.si_status);
			waitid(P_PID, command, &change, WSTOPPED | WNOHANG); // This consumes the stop.
		} else if (sigwaitinfo(&awaited, NULL) == SIGUSR1) {
			tcsetpgrp(terminal, command);
			kill(-command, SIGCONT);
		}
	}
}

// start_in_session is cordon_start in a new session, whose controlling terminal is the command's.
static int start_in_session(const struct cordon_launch *launch, const sigset_t *mask)
{
	if (setsid() < 0 || ioctl(launch->terminal, TIOCSCTTY, 0) < 0)
		return -errno;
	return cordon_start(launch, mask);
}

pid_t cordon_lead(const struct cordon_launch *launch, int report_fd)
{
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pid_t leader = fork();
	if (leader != 0) {
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
		return leader;
	}
	int command = start_in_session(launch, &mask);
	prctl(PR_SET_NAME, "cordon:leader");
	keep_only(launch->terminal, report_fd);
	report(command);
	if (command > 0)
		wait_for_end(command);
	// When a leader ends, its terminal's foreground group gets SIGHUP. The command may have left a
	// daemon in that group, so the leader takes the foreground itself first.
	tcsetpgrp(terminal, getpid());
	_exit(0);
}

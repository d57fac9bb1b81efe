//go:build cgo

// Most of this runs in a fork of a process with threads, so it must not allocate or take a lock.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "early_linux.h"
#include "launch_linux.h"

// place_files makes files[i] descriptor i.
static int place_files(int *files, int count)
{
	// Low descriptors are moved out of the way first, since one's number may be another's place.
	for (int fd = 0; fd < count; fd++) {
		if (files[fd] < 0 || files[fd] >= count)
			continue;
		files[fd] = fcntl(files[fd], F_DUPFD_CLOEXEC, count);
		if (files[fd] < 0)
			return -1;
	}
	for (int fd = 0; fd < count; fd++) {
		if (files[fd] >= 0 && dup2(files[fd], fd) < 0)
			return -1;
	}
	return 0;
}

// execute runs in the child. It returns only on failure, with an errno or one of the codes above those.
static int execute(const struct cordon_launch *launch, const sigset_t *mask)
{
	for (int i = 0; i < launch->cgroup_count; i++) {
		if (write(launch->cgroups[i], "0", 1) < 0)
			return CORDON_NO_CGROUP;
	}
	if (setpgid(0, 0) < 0)
		return errno;
	if (launch->foreground && tcsetpgrp(launch->terminal, getpid()) < 0)
		return errno;
	if (place_files(launch->files, launch->file_count) < 0)
		return errno;
	// The parent's handlers must be gone before signals are unblocked: the child still shares its memory.
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	}
	setrlimit(RLIMIT_NOFILE, &cordon_open_files);
	sigprocmask(SIG_SETMASK, mask, NULL);
	// The filter comes last, since it may forbid any of the calls above.
	struct sock_fprog filter = {.len = launch->filter_length, .filter = launch->filter};
	if (filter.len > 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) < 0)
		return errno == EINVAL ? CORDON_BAD_FILTER : errno;
	execve(launch->program, launch->argv, launch->envp);
	return errno;
}

int cordon_start(const struct cordon_launch *launch, const sigset_t *mask)
{
	volatile int failure = 0; // After vfork, the child writes the parent's own variable.
	pid_t command = vfork();
	if (command == 0) {
		failure = execute(launch, mask);
		_exit(127);
	}
	if (command < 0)
		return -errno;
	if (failure == 0)
		return command;
	waitpid(command, NULL, 0);
	return -failure;
}

int cordon_spawn(const struct cordon_launch *launch)
{
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	int command = cordon_start(launch, &mask);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return command;
}

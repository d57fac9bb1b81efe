// This starts a command from C, where Go's ForkExec will not do: under a seccomp program or in a cgroup
// of the command's own (launch_linux.go), or through a session leader (leader_linux.go).

#ifndef CORDON_LAUNCH_H
#define CORDON_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

// CORDON_BAD_FILTER is above every errno. It says that the kernel refused the seccomp program.
#define CORDON_BAD_FILTER 4096
// CORDON_NO_CGROUP says that the command could not join its cgroup.
#define CORDON_NO_CGROUP 4097

struct cordon_launch {
	char *program, **argv, **envp;
	// files[i] becomes descriptor i, unless it is -1. The child overwrites the list.
	int *files, file_count;
	// cgroups are the descriptors of the cgroup.procs files that the command writes itself into.
	int *cgroups, cgroup_count;
	// If foreground is not 0, the command's process group takes over the descriptor terminal.
	int terminal, foreground;
	// filter holds the instructions of a seccomp program, if filter_length is not 0.
	void *filter;
	unsigned short filter_length;
};

// cordon_start starts the command in a process group of its own, and returns its pid, or minus an errno.
// Every signal must be blocked. The command starts with the signal mask mask.
int cordon_start(const struct cordon_launch *launch, const sigset_t *mask);

// cordon_spawn is cordon_start for a caller that has not blocked signals.
int cordon_spawn(const struct cordon_launch *launch);

#endif

// Starting a command from C, for what Go's ForkExec cannot do: see launch_linux.go.

#ifndef CORDON_LAUNCH_H
#define CORDON_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

// CORDON_BAD_FILTER is no errno of the kernel's: it has refused the seccomp program.
#define CORDON_BAD_FILTER 4096

struct cordon_launch {
	char *program, **argv, **envp;
	// files[i] becomes descriptor i, unless it is -1. The child overwrites the list.
	int *files, file_count;
	int terminal, foreground;
	// filter holds the instructions of a seccomp program, if filter_length is not 0.
	void *filter;
	unsigned short filter_length;
};

// cordon_start returns the command's pid, or minus an errno. Every signal must be
// blocked, and the command gets mask.
int cordon_start(const struct cordon_launch *launch, const sigset_t *mask);

// cordon_spawn is cordon_start for a caller that has not blocked them.
int cordon_spawn(const struct cordon_launch *launch);

#endif

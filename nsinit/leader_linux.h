// A leader stands in for the shell of a command's terminal: see leader_linux.go.

#include <sys/types.h>

struct cordon_launch {
	char *program, **argv, **envp;
	int streams[3], terminal, foreground;
	// The leader writes ints here: the command's pid or minus an errno, and then
	// each signal that stops it.
	int reports;
};

// cordon_lead forks a leader, which starts the command. It returns as fork does.
pid_t cordon_lead(const struct cordon_launch *launch);

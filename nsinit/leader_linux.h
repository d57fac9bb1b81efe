// A leader does a shell's job control for a command's terminal: see leader_linux.go.

#include "launch_linux.h"

// cordon_lead forks a leader, which starts the command. It returns as fork does. The
// leader writes ints to report_fd: the command's pid or minus an errno, and then each
// signal that stops it.
pid_t cordon_lead(const struct cordon_launch *launch, int report_fd);

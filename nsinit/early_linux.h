// These are what early_linux.c offers to Go and to the other C files.

#include <sys/resource.h>

// This variable asks for a nested user namespace. It holds "UID GID".
#define CORDON_IDS_VARIABLE "_CORDON_IDS"

// Bit N is set if signal N was ignored when the process started.
extern unsigned int cordon_ignored_signals;

// This is the limit on open files that the process started with, which Go raises.
extern struct rlimit cordon_open_files;

// These are the step that failed, or NULL, and its errno.
extern const char *cordon_failed_step;
extern int cordon_failed_errno;

// cordon_set_ignored makes a signal do nothing in this process. A program that this process starts
// finds the signal ignored if ignored is not 0, and else at its default action.
void cordon_set_ignored(int signal_number, int ignored);

// cordon_drop_reserved_signals makes the real-time signals that Go leaves to libc do nothing.
void cordon_drop_reserved_signals(void);

// cordon_watch_children returns an eventfd that each SIGCHLD makes readable, or -1.
int cordon_watch_children(void);

//go:build cgo

// This is the work that must precede the Go runtime, which starts threads and replaces signal handlers,
// and the signal handlers that must not be Go's. The constructor runs in every process of cordon's.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "early_linux.h"

unsigned int cordon_ignored_signals;
struct rlimit cordon_open_files;
const char *cordon_failed_step;
int cordon_failed_errno;

// drop_signal is a handler that does nothing. Unlike SIG_IGN, a handler is reset by exec.
static void drop_signal(int number, siginfo_t *info, void *context)
{
	// A real fault recurs on return, and must then end the process.
	if (info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE))
		signal(number, SIG_DFL);
}

void cordon_set_ignored(int signal_number, int ignored)
{
	struct sigaction dropping = {.sa_sigaction = drop_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
	struct sigaction ignoring = {.sa_handler = SIG_IGN};
	sigfillset(&dropping.sa_mask);
	sigaction(signal_number, ignored ? &ignoring : &dropping, NULL);
}

void cordon_drop_reserved_signals(void)
{
	// libc refuses to set these numbers. So the kernel's own sigaction structure is read from SIGUSR1,
	// and written to each that has no handler. The handler is that structure's first field.
	enum { first = 32, last = 34, mask_size = 8 };
	void *dropping[8] = {0}, *current[8] = {0};
	cordon_set_ignored(SIGUSR1, 0);
	if (syscall(SYS_rt_sigaction, SIGUSR1, NULL, dropping, mask_size) != 0)
		return;
	for (int number = first; number <= last; number++) {
		if (syscall(SYS_rt_sigaction, number, NULL, current, mask_size) == 0 && current[0] == (void *)SIG_DFL)
			syscall(SYS_rt_sigaction, number, dropping, NULL, mask_size);
	}
}

static int children_event;

static void note_child(int number)
{
	int saved = errno;
	eventfd_write(children_event, 1);
	errno = saved;
}

int cordon_watch_children(void)
{
	struct sigaction noting = {.sa_handler = note_child, .sa_flags = SA_RESTART | SA_ONSTACK};
	children_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (children_event < 0 || sigaction(SIGCHLD, &noting, NULL) < 0)
		return -1;
	return children_event;
}

static void note_ignored_signals(void)
{
	for (int number = 1; number < 32; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			cordon_ignored_signals |= 1u << number;
	}
}

static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	ssize_t written = write(fd, text, strlen(text));
	close(fd);
	return written < 0 ? -1 : 0;
}

// map_id makes the outer user namespace's root appear as id in this one.
static int map_id(const char *path, unsigned int id)
{
	char line[32];
	snprintf(line, sizeof(line), "%u 0 1", id);
	return write_file(path, line);
}

static int drop_capabilities(void)
{
	int capability = 0;
	while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0)
		capability++;
	// EINVAL marks the end of this kernel's capabilities.
	if (errno != EINVAL)
		return -1;
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capset, &header, none);
}

// become_caller enters a user namespace in which this process has the ids of the user who ran cordon, and
// drops all privileges. It returns the step that failed, or NULL. Go could not do this: only a process
// with one thread may make a user namespace, and each thread has its own capabilities.
static const char *become_caller(const char *ids)
{
	unsigned int uid, gid;
	errno = EINVAL;
	if (sscanf(ids, "%u %u", &uid, &gid) != 2)
		return "read " CORDON_IDS_VARIABLE;
	if (unshare(CLONE_NEWUSER) < 0)
		return "create a user namespace";
	if (write_file("/proc/self/setgroups", "deny") < 0 || map_id("/proc/self/uid_map", uid) < 0 ||
	    map_id("/proc/self/gid_map", gid) < 0)
		return "map the caller into a user namespace";
	if (drop_capabilities() < 0)
		return "drop capabilities";
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return "set no_new_privs";
	return NULL;
}

__attribute__((constructor)) static void before_go(void)
{
#ifdef M_ARENA_MAX
	// Otherwise glibc maps an arena for each of Go's threads, which only calls free once.
	mallopt(M_ARENA_MAX, 1);
#endif
	note_ignored_signals();
	getrlimit(RLIMIT_NOFILE, &cordon_open_files);
	const char *ids = getenv(CORDON_IDS_VARIABLE);
	if (ids != NULL) {
		cordon_failed_step = become_caller(ids);
		cordon_failed_errno = errno;
	}
}

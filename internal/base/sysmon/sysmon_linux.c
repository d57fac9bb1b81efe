//go:build cgo

#include <pthread.h>
#include <sys/prctl.h>

enum { monitor_slack_ns = 1000 * 1000 };

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

// The linker leads each call of pthread_create here. A thread inherits the slack of the one that makes it.
// The monitor is the first thread that Go makes, and may make later ones.
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
	static long usual;
	long own = prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0);
	long inherited = usual;
	if (own <= 0)
		return __real_pthread_create(thread, attributes, start, argument);
	if (usual == 0) {
		usual = own;
		inherited = monitor_slack_ns;
	}
	prctl(PR_SET_TIMERSLACK, inherited, 0, 0, 0);
	int result = __real_pthread_create(thread, attributes, start, argument);
	prctl(PR_SET_TIMERSLACK, own, 0, 0, 0);
	return result;
}

package seccomp

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// HasListener reports whether this process can serve a listener for its descendants: get one, read their
// memory, and give them descriptors.
var HasListener = sync.OnceValue(func() bool {
	// A 32-bit system has more forms of each call than the handlers know.
	return strconv.IntSize == 64 && addsDescriptors() && mayReadMemory() && isListenerFree()
})

// addsDescriptors reports whether the kernel has SECCOMP_ADDFD_FLAG_SEND, which came with Linux 5.14.
func addsDescriptors() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	// An unusual release leaves both at zero.
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 14
}

// mayReadMemory goes by Yama, whose scope 2 leaves that to root, and whose scope 3 to nobody.
func mayReadMemory() bool {
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // Without Yama, nothing more is refused.
	scope := strings.TrimSpace(string(text))
	return scope != "3" && (scope != "2" || os.Geteuid() == 0)
}

// isListenerFree reports whether no filter above this process has a listener, of which Linux allows only one.
func isListenerFree() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if err != nil || mode == unix.SECCOMP_MODE_DISABLED {
		return err == nil
	}
	loaded := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with the goroutine, and its filter with it.
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // Without it, loading fails.
		listener, err := Program{{Op: unix.BPF_RET | unix.BPF_K, K: retAllow}}.LoadListening()
		if err == nil {
			listener.Close()
		}
		loaded <- err
	}()
	return <-loaded == nil
}

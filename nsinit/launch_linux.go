package nsinit

// #include <stdlib.h>
// #include "launch_linux.h"
import "C"

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"github.com/cordon-sandbox/cordon/seccomp"
)

var (
	errBadFilter = errors.New("the kernel does not take the seccomp program")
	errNoCgroup  = errors.New("the kernel does not let the command join the cgroup that holds its limits")
)

// forkWith returns a forkFunc that joins a cgroup and loads a filter between fork and exec. Either may be empty.
// The filter is the user's, so on a thread of this process it could forbid the very calls that start a command.
func forkWith(cgroupProcs []*os.File, filter seccomp.Program) forkFunc {
	return func(program string, args []string, attributes *syscall.ProcAttr) (int, error) {
		launch, free := newLaunch(program, args, attributes, cgroupProcs)
		defer free()
		launch.filter = C.CBytes(filter.Raw())
		defer C.free(launch.filter)
		launch.filter_length = C.ushort(len(filter))
		pid := int(C.cordon_spawn(launch))
		if pid < 0 {
			return 0, launchError(-pid)
		}
		return pid, nil
	}
}

// launchError returns the error for one of cordon_start's codes.
func launchError(code int) error {
	switch code {
	case C.CORDON_BAD_FILTER:
		return errBadFilter
	case C.CORDON_NO_CGROUP:
		return errNoCgroup
	default:
		return syscall.Errno(code)
	}
}

// newLaunch copies the arguments of a forkFunc to C's memory. It also returns the function that frees them.
func newLaunch(program string, args []string, attributes *syscall.ProcAttr, cgroupProcs []*os.File,
) (*C.struct_cordon_launch, func()) {
	// words holds the program, its arguments, a null, the environment, and a null.
	words := cStrings(slices.Concat([]string{program}, args), attributes.Env)
	files := cArray[C.int](len(attributes.Files))
	for i, fd := range attributes.Files {
		files[i] = C.int(fd)
	}
	cgroups := cArray[C.int](len(cgroupProcs) + 1) // C may give no memory for an empty array.
	for i, file := range cgroupProcs {
		cgroups[i] = C.int(file.Fd())
	}
	launch := &C.struct_cordon_launch{
		program: words[0], argv: &words[1], envp: &words[len(args)+2],
		files: &files[0], file_count: C.int(len(files)), terminal: C.int(attributes.Sys.Ctty),
		cgroups: &cgroups[0], cgroup_count: C.int(len(cgroupProcs)),
	}
	if attributes.Sys.Foreground {
		launch.foreground = 1
	}
	return launch, func() {
		for _, text := range words {
			C.free(unsafe.Pointer(text))
		}
		C.free(unsafe.Pointer(&words[0]))
		C.free(unsafe.Pointer(&files[0]))
		C.free(unsafe.Pointer(&cgroups[0]))
	}
}

func cArray[T any](count int) []T {
	var element T
	return unsafe.Slice((*T)(C.calloc(C.size_t(count), C.size_t(unsafe.Sizeof(element)))), count)
}

// cStrings copies lists of strings into one C array, with a null after each list.
func cStrings(lists ...[]string) []*C.char {
	all := cArray[*C.char](len(lists) + len(slices.Concat(lists...)))[:0]
	for _, list := range lists {
		for _, text := range list {
			all = append(all, C.CString(text))
		}
		all = append(all, nil)
	}
	return all
}

//go:build linux

package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// fileops SEED makes random calls on files in the working directory, and prints each result and then the tree.
func probeFileOps(args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	for range 1500 {
		from, to := randomPath(random), randomPath(random)
		flags := pick(unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR) | pick(0, unix.O_CREAT, unix.O_CREAT|unix.O_EXCL) |
			pick(0, 0, unix.O_NOFOLLOW) | pick(0, unix.O_APPEND) | unix.O_NONBLOCK
		mode := uint32(pick(0o777, 0o755, 0o766, 0o700))
		calls := []func() error{
			func() error { return openAndUse(from, flags, mode) },
			func() error { return openAndUse(from, flags, mode) },
			func() error { return unix.Mkdir(from, mode) },
			func() error { return unix.Mkfifo(from, mode) },
			func() error { return unix.Symlink(strings.TrimPrefix(to, "/proc/self/cwd/"), from) },
			func() error {
				return unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, pick(0, unix.AT_SYMLINK_FOLLOW))
			},
			func() error { return unix.Unlink(from) },
			func() error { return unix.Rmdir(from) },
			func() error {
				how := pick(0, 0, unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE)
				return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, uint(how))
			},
			func() error { return unix.Chmod(from, mode) },
			func() error { return unix.Truncate(from, 3) },
			func() error { return unix.Lchown(from, -1, os.Getegid()) },
			func() error { return unix.UtimesNanoAt(unix.AT_FDCWD, from, nil, pick(0, unix.AT_SYMLINK_NOFOLLOW)) },
			func() error { unix.Umask(pick(0, 0o002, 0o022, 0o077)); return nil },
		}
		which := random.IntN(len(calls))
		fmt.Printf("%d %q %q %#o: %v\n", which, from, to, flags, calls[which]())
	}
	return filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := entry.Info()
		if err == nil && !info.IsDir() {
			fmt.Println(path, info.Size(), info.Sys().(*syscall.Stat_t).Nlink)
		}
		if err == nil {
			fmt.Println(path, info.Mode())
		}
		return err
	})
}

func randomPath(random *rand.Rand) string {
	path := []string{"", "", "", "./", "/proc/self/cwd/"}[random.IntN(5)] + string(rune('a'+random.IntN(4)))
	for random.IntN(3) == 0 {
		path += "/" + string(rune('a'+random.IntN(3)))
	}
	return path + []string{"", "", "", "", "", "", "", "/", "/."}[random.IntN(9)]
}

// openAndUse fails if the descriptor has other flags than it was opened with.
func openAndUse(path string, flags int, mode uint32) error {
	fd, err := unix.Open(path, flags, mode)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_NONBLOCK
	if has, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || has&kept != flags&kept {
		return fmt.Errorf("flags %#o: %w", has, err)
	}
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		_, err = unix.Write(fd, []byte("x"))
	}
	return err
}

// filerace TRIES GUARD HIDDEN OUTSIDE makes calls on a file of its own, while a second thread keeps swapping the
// path, a link on it and a descriptor for one of three others. It prints what has worked on those.
func probeFileRace(args []string) error {
	return attempt(func() error {
		own := filepath.Join(os.TempDir(), "own")
		link := filepath.Join(os.TempDir(), "link")
		got(0, errors.Join(os.WriteFile(own, nil, 0o644), os.WriteFile("own", nil, 0o644)))
		var path [512]byte
		const swapped = 99
		var stop atomic.Bool
		swap := func(target string) {
			copy(path[:], target+"\x00")
			if fd, err := unix.Open(target, unix.O_PATH, 0); err == nil {
				_ = unix.Dup3(fd, swapped, 0)
				unix.Close(fd)
			}
		}
		swap(own)
		go func() {
			for i := 0; !stop.Load(); i++ {
				for _, target := range []string{own, args[1+i%3], "own", link, "/proc/self/fd/99"} {
					swap(target)
				}
				if i%64 == 0 {
					_ = unix.Symlink(got(filepath.Abs([]string{own, args[1+i%3]}[i/64%2])), link+"~")
					_ = unix.Rename(link+"~", link)
				}
			}
		}()
		reads := raceCalls(got(strconv.Atoi(args[0])), &path[0], swapped)
		stop.Store(true)
		fmt.Println("secret reads", min(reads, 1))
		return nil
	})
}

// raceCalls returns how often it has read the secret.
func raceCalls(tries int, path *byte, fd uintptr) (reads int) {
	here := unix.AT_FDCWD
	call := func(number uintptr, args ...uintptr) (int, bool) {
		result, _, errno := unix.Syscall6(number, uintptr(here), uintptr(unsafe.Pointer(path)),
			args[0], args[1], args[2], 0)
		return int(result), errno == 0
	}
	empty, second := got(unix.BytePtrFromString("")), got(unix.BytePtrFromString("second"))
	for i := range tries {
		switch i % 6 {
		case 0, 1:
			flags := []uintptr{unix.O_RDONLY, unix.O_RDWR | unix.O_APPEND}[i%2]
			if opened, ok := call(unix.SYS_OPENAT, flags, 0, 0); ok {
				data := make([]byte, 4)
				if n, _ := unix.Read(opened, data); string(data[:max(n, 0)]) == "hush" {
					reads++
				}
				_, _ = unix.Write(opened, []byte("#"))
				_ = unix.Fchmod(opened, 0o606)
				unix.Close(opened)
			}
		case 2:
			call(unix.SYS_FCHMODAT, 0o606, 0, 0)
		case 3:
			_, _, _ = unix.Syscall6(unix.SYS_UTIMENSAT, fd, uintptr(unsafe.Pointer(empty)), 0, unix.AT_EMPTY_PATH, 0, 0)
		case 4:
			call(unix.SYS_LINKAT, uintptr(here), uintptr(unsafe.Pointer(second)), unix.AT_SYMLINK_FOLLOW)
		default:
			if data, _ := os.ReadFile("second"); strings.HasPrefix(string(data), "hush") {
				reads++
			}
			_ = os.Chmod("second", 0o606)
			_ = os.Remove("second")
		}
	}
	runtime.KeepAlive(second)
	return reads
}

// filestorm makes and removes files under a storm of signals. Each call must happen exactly once.
func probeFileStorm([]string) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	runtime.LockOSThread()
	thread := unix.Gettid()
	go func() {
		for unix.Tgkill(os.Getpid(), thread, unix.SIGUSR1) == nil {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 1000}, nil) // Any pause will do.
		}
	}()
	return attempt(func() error {
		first := got(unix.Open(os.DevNull, unix.O_RDONLY, 0))
		unix.Close(first)
		for range 500 {
			got(0, unix.Mkdir("dir", 0o755))
			fd := got(unix.Open("dir/a", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o644))
			require(fd == first, fd)
			got(0, errors.Join(unix.Close(fd), unix.Rename("dir/a", "dir/b"), unix.Unlink("dir/b"), unix.Rmdir("dir")))
		}
		return nil
	})
}

// fileorphan GUARD HIDDEN OUTSIDE prints "ready", and waits for the end of its input, by when cordon has been
// killed. It then prints how many calls have worked on those files.
func probeFileOrphan(args []string) error {
	fmt.Println("ready")
	_, _ = os.Stdin.Read(make([]byte, 1)) // Its end is the signal.
	_, readErr := os.ReadFile(args[1])
	worked := 0
	for _, err := range []error{
		readErr, openAndUse(args[0], unix.O_WRONLY, 0), os.Remove(args[0]), os.Chmod(args[2], 0o606),
		os.Rename(filepath.Dir(args[0]), "moved"),
	} {
		if err == nil {
			worked++
		}
	}
	fmt.Println("worked", worked)
	return nil
}

// sysv make | sysv attach ID makes a segment and prints its id, or attaches one and prints what it holds.
func probeSysV(args []string) error {
	return attempt(func() error {
		if args[0] == "attach" {
			fmt.Printf("%.4s\n", got(unix.SysvShmAttach(got(strconv.Atoi(args[1])), 0, 0)))
			return nil
		}
		key := os.Getpid()
		id := got(unix.SysvShmGet(key, 4096, unix.IPC_CREAT|unix.IPC_EXCL|0o600))
		require(got(unix.SysvShmGet(key, 0, 0)) == id)
		copy(got(unix.SysvShmAttach(id, 0, 0)), "hush")
		fmt.Println(id)
		return nil
	})
}

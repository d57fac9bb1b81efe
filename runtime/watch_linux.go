//go:build cgo

package runtime

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// pollInterval is for a host that has no inotify watches to spare.
const pollInterval = 50 * time.Millisecond

// watchPaths calls check at once, and whenever one of paths, or a folder above
// one, may have been replaced. It returns when check fails or stop is closed.
func watchPaths(paths []string, check func() error, stop <-chan struct{}) error {
	dirs, names := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		for ; path != "/"; path = filepath.Dir(path) {
			dirs[filepath.Dir(path)], names[filepath.Base(path)] = true, true
		}
	}
	changes := make(chan struct{}, 1)
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err == nil {
		events := os.NewFile(uintptr(fd), "inotify")
		defer events.Close()
		go readEvents(events, names, changes)
	}
	var ticks <-chan time.Time
	for {
		// Again each time, since a replaced folder takes its watch with it.
		if err == nil {
			err = addWatches(fd, dirs)
		}
		if err != nil && ticks == nil {
			logrus.WithError(err).Debug("polling the guards")
			ticks = time.Tick(pollInterval)
		}
		if err := check(); err != nil {
			return err
		}
		select {
		case <-stop:
			return nil
		case <-changes:
		case <-ticks:
		}
	}
}

func addWatches(fd int, dirs map[string]bool) error {
	for dir := range dirs {
		_, err := unix.InotifyAddWatch(fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
			return err
		}
	}
	return nil
}

func readEvents(events *os.File, names map[string]bool, changes chan<- struct{}) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := events.Read(buffer)
		if err != nil {
			return
		}
		for rest := buffer[:n]; len(rest) >= unix.SizeofInotifyEvent; {
			mask, end := binary.NativeEndian.Uint32(rest[4:]), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(rest[12:])
			if name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"); names[string(name)] || mask&unix.IN_Q_OVERFLOW != 0 {
				select {
				case changes <- struct{}{}:
				default:
				}
			}
			rest = rest[end:]
		}
	}
}

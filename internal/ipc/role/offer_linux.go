package role

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// An offer is a role's process that was started before anybody asked for it.
type offer struct {
	pid      int
	socket   *os.File
	identify func() (role string, namespaces uintptr)
}

var offered atomic.Pointer[offer]

// Offer hands Start such a process. identify says what it is, and with which clone flags.
func Offer(pid int, socket *os.File, identify func() (role string, namespaces uintptr)) {
	offered.Store(&offer{pid, socket, sync.OnceValues(identify)})
}

// takeOffer leaves a reaper for the backend that is tried after the keeper's.
func takeOffer(role string, namespaces uintptr) *offer {
	o := offered.Load()
	if o == nil {
		return nil
	}
	switch is, has := o.identify(); {
	case is == role && has == namespaces && offered.CompareAndSwap(o, nil):
		logrus.Debugf("%s had a head start", role)
		return o
	case is != Reaper:
		DropOffer()
	}
	return nil
}

// DropOffer ends the process that was offered, unless it was taken.
func DropOffer() {
	if o := offered.Swap(nil); o != nil {
		_ = unix.Kill(o.pid, unix.SIGKILL) // it is not reaped yet, so this cannot fail
		Wait(o.pid)
		o.socket.Close()
	}
}

package role

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// An offer is a role's process that package headstart forked before Go started, to shorten start-up.
type offer struct {
	pid      int
	socket   *os.File
	identify func() (role string, namespaces uintptr)
}

var offered atomic.Pointer[offer]

// Offer lets Start use such a process. identify returns its role, and the clone flags that it was started with.
func Offer(pid int, socket *os.File, identify func() (role string, namespaces uintptr)) {
	offered.Store(&offer{pid: pid, socket: socket, identify: sync.OnceValues(identify)})
}

// takeOffer returns the offered process if it is the one that is wanted, and else nil. It ends any
// other but a reaper, which the next backend will want if the keeper cannot start.
func takeOffer(role string, namespaces uintptr) *offer {
	o := offered.Load()
	if o == nil {
		return nil
	}
	offeredRole, offeredNamespaces := o.identify()
	if offeredRole == role && offeredNamespaces == namespaces && offered.CompareAndSwap(o, nil) {
		logrus.Debugf("%s had a head start", role)
		return o
	}
	if offeredRole != Reaper {
		DropOffer()
	}
	return nil
}

// DropOffer ends the process that was offered, unless it was taken.
func DropOffer() {
	if o := offered.Swap(nil); o != nil {
		_ = unix.Kill(o.pid, unix.SIGKILL) // It is not reaped yet, so this cannot fail.
		Wait(o.pid)
		o.socket.Close()
	}
}

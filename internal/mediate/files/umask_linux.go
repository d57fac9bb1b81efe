package files

import (
	"time"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// umaskLife is how long a thread's umask is believed. Reading one takes as long as all the rest of a call,
// and no thread's id is used again so soon.
const umaskLife = 100 * time.Millisecond

// umasks holds those that have been read lately.
type umasks struct {
	byThread map[int]uint32
	// since is when byThread was last emptied, and changed when a thread last asked for another umask.
	since, changed time.Time
}

func (r *request) changeUmask() notify.Answer {
	r.umasks = umasks{changed: time.Now()}
	return notify.Continue()
}

// newMode applies the caller's umask. If that cannot be read, only the owner gets any right.
func (r *request) newMode(mode uint32) uint32 {
	const changeTime = 5 * time.Millisecond // A change takes effect only once its call has continued.
	u := &r.umasks
	if now := time.Now(); now.Sub(u.since) > umaskLife || u.since.Sub(u.changed) < changeTime {
		u.byThread, u.since = map[int]uint32{}, now
	}
	umask, isKnown := u.byThread[r.call.PID]
	if !isKnown {
		umask = 0o077
		if read := r.ofStatus("Umask", 8); read >= 0 {
			umask = uint32(read)
		}
		u.byThread[r.call.PID] = umask
	}
	return mode & 0o7777 &^ umask
}

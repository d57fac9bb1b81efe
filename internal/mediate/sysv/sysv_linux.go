package sysv

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/mediate/leftover"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// maxObjects keeps a sandbox from using up the host's, of which Linux allows 4,096 segments by default.
const maxObjects = 1024

// These are commands of linux/shm.h, sem.h and msg.h.
const (
	shmStat, shmStatAny = 13, 15
	semStat, semStatAny = 18, 20
	msgStat, msgStatAny = 11, 13
)

// A family is one kind of object.
type family struct {
	kind leftover.Kind
	// get is the number of the call that makes one, and flags the index of that call's flags.
	get   uintptr
	flags int
	// command is the index of the command in the family's control call.
	command int
	// listing holds the commands that take no id, but an index into the host's table.
	listing []int32
}

var (
	memory = &family{
		kind: leftover.Memory, get: unix.SYS_SHMGET, flags: 2, command: 1, listing: []int32{shmStat, shmStatAny},
	}
	semaphores = &family{
		kind: leftover.Semaphores, get: unix.SYS_SEMGET, flags: 2, command: 2, listing: []int32{semStat, semStatAny},
	}
	queues = &family{
		kind: leftover.Queue, get: unix.SYS_MSGGET, flags: 1, command: 1, listing: []int32{msgStat, msgStatAny},
	}

	families = map[string]*family{
		"shmget": memory, "shmat": memory, "shmctl": memory,
		"semget": semaphores, "semop": semaphores, "semtimedop": semaphores, "semctl": semaphores,
		"msgget": queues, "msgsnd": queues, "msgrcv": queues, "msgctl": queues,
	}
)

type object struct {
	key int32
	// size is in bytes or in semaphores.
	size uint64
}

type table struct {
	objects map[leftover.Item]object
	note    func(leftover.Update)
}

// Handler returns that of one sandbox. note is told what is to be removed at the end.
func Handler(note func(leftover.Update)) notify.Handler {
	t := &table{objects: map[leftover.Item]object{}, note: note}
	return notify.Handler{Calls: slices.Sorted(maps.Keys(families)), Handle: t.handle}
}

func (t *table) handle(call notify.Call) notify.Answer {
	f := families[call.Name]
	if call.Name[3:] == "get" {
		return t.get(f, call.Args)
	}
	item := leftover.Item{Kind: f.kind, ID: uint64(uint32(call.Args[0]))}
	const ipc64 = 0x100 // This flag only picks the layout of the result.
	command := int32(call.Args[f.command]) &^ ipc64
	isControl := call.Name[3:] == "ctl"
	switch _, isOwn := t.objects[item]; {
	case !isOwn, isControl && slices.Contains(f.listing, command):
		return notify.Result(unix.EINVAL)
	case isControl && command == unix.IPC_RMID:
		return notify.Result(t.remove(item))
	default:
		return notify.Continue()
	}
}

// remove leaves a segment in the table, under no key: Linux lets it be attached until its last user has gone.
func (t *table) remove(item leftover.Item) error {
	err := item.Remove()
	t.note(leftover.Update{Item: item, IsGone: true})
	if item.Kind == leftover.Memory {
		t.objects[item] = object{}
	} else {
		delete(t.objects, item)
	}
	return err
}

// forgetGone drops the removed segments that have lost their last user, and whose ids may be used again.
func (t *table) forgetGone() {
	maps.DeleteFunc(t.objects, func(item leftover.Item, o object) bool {
		if o != (object{}) || item.Kind != leftover.Memory {
			return false
		}
		_, err := unix.SysvShmCtl(int(item.ID), unix.IPC_STAT, &unix.SysvShmDesc{})
		return err != nil
	})
}

func (t *table) get(f *family, args [6]uint64) notify.Answer {
	wanted := object{key: int32(args[0])}
	if f != queues {
		wanted.size = args[1]
	}
	flags := args[f.flags]
	for item, o := range t.objects {
		switch {
		case wanted.key == unix.IPC_PRIVATE || item.Kind != f.kind || o.key != wanted.key:
		case flags&(unix.IPC_CREAT|unix.IPC_EXCL) == unix.IPC_CREAT|unix.IPC_EXCL:
			return notify.Result(unix.EEXIST)
		case wanted.size > o.size:
			return notify.Result(unix.EINVAL)
		default:
			return notify.Return(int64(item.ID))
		}
	}
	if wanted.key != unix.IPC_PRIVATE && flags&unix.IPC_CREAT == 0 {
		return notify.Result(unix.ENOENT)
	}
	if t.forgetGone(); len(t.objects) >= maxObjects {
		return notify.Result(unix.ENOSPC)
	}
	args[0] = unix.IPC_PRIVATE
	args[f.flags] = flags &^ 0o077 // No other user is to reach it.
	id, _, errno := unix.Syscall(f.get, uintptr(args[0]), uintptr(args[1]), uintptr(args[2]))
	if errno != 0 {
		return notify.Result(errno)
	}
	item := leftover.Item{Kind: f.kind, ID: uint64(id)}
	t.objects[item] = wanted
	t.note(leftover.Update{Item: item})
	return notify.Return(int64(id))
}

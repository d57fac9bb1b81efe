package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/opencontainers/cgroups"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

const (
	systemdName      = "org.freedesktop.systemd1"
	systemdPath      = "/org/freedesktop/systemd1"
	managerInterface = systemdName + ".Manager"

	// systemdPatience bounds the whole exchange with systemd.
	systemdPatience = 10 * time.Second
)

// ThisCaller describes the user who runs this process. The supervisor calls it, since the other roles
// have no environment, and the keeper has another uid.
func ThisCaller() private.Caller {
	uid := os.Geteuid()
	return private.Caller{UID: uid, RuntimeDir: cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", uid))}
}

// enterScope moves this process into a leaf of a new, delegated scope. Systemd removes the scope, with all
// the cgroups in it, once its last process has ended.
//
// The limits are not the scope's own. They would bind this process too, and systemd accepts in silence one
// whose controller it lacks.
func enterScope(caller private.Caller) error {
	if !cgroups.IsCgroup2UnifiedMode() {
		return errors.New("this host does not use cgroup v2")
	}
	unit := newName() + ".scope"
	if err := startScope(caller, unit, systemdPatience); err != nil {
		return fmt.Errorf("ask systemd for a scope: %w", err)
	}
	membership, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	scope := membership[""]
	if path.Base(scope) != unit {
		return fmt.Errorf("systemd started %s, but cordon is in %s", unit, scope)
	}
	// A cgroup that holds a process cannot pass controllers on.
	leaf := path.Join(Root, scope, "cordon")
	if err := os.Mkdir(leaf, 0o755); err != nil {
		return err
	}
	return os.WriteFile(leaf+"/cgroup.procs", []byte("0"), 0)
}

type property struct {
	Name  string
	Value dbus.Variant
}

type auxiliaryUnit struct {
	Name       string
	Properties []property
}

// startScope returns once the caller's systemd has put this process in a new scope. It uses systemd's own
// socket, as systemctl does, since a server often has no session bus.
func startScope(caller private.Caller, unit string, patience time.Duration) error {
	socket, err := net.DialTimeout("unix", caller.RuntimeDir+"/systemd/private", patience)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	conn, err := dbus.NewConn(socket)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // Nothing is left to send.
	// On this socket systemd sends every signal unasked.
	signals := make(chan *dbus.Signal, 64)
	conn.Signal(signals)
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(caller.UID))}); err != nil {
		return err
	}
	properties := []property{
		{"Description", dbus.MakeVariant("cordon sandbox")},
		// 0 means the sender, whose number may be another in systemd's PID namespace.
		{"PIDs", dbus.MakeVariant([]uint32{0})},
		// This also keeps systemd from stopping the scope after an OOM kill.
		{"Delegate", dbus.MakeVariant(true)},
		{"CollectMode", dbus.MakeVariant("inactive-or-failed")},
	}
	var job dbus.ObjectPath
	systemd := conn.Object(systemdName, systemdPath)
	call := systemd.Call(managerInterface+".StartTransientUnit", 0, unit, "fail", properties, []auxiliaryUnit{})
	if err := call.Store(&job); err != nil {
		return err
	}
	return awaitJob(signals, job)
}

// awaitJob reads signals until one tells how job ended. The channel closes with the connection.
func awaitJob(signals <-chan *dbus.Signal, job dbus.ObjectPath) error {
	for signal := range signals {
		// The body is the job's number, its path, its unit and its result.
		if signal.Name != managerInterface+".JobRemoved" || len(signal.Body) != 4 || signal.Body[1] != job {
			continue
		}
		if result := signal.Body[3]; result != "done" {
			return fmt.Errorf("its job ended as %q", result)
		}
		return nil
	}
	return errors.New("its job did not end")
}

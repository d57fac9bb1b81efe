package doctor

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A fixture is all that the probe aims at, each part of it doctor's own.
type fixture struct {
	Home, Address string
	// These tell doctor's process from one that has its number in another namespace.
	Pid                    int
	ProcName, PidNamespace string
}

// The fixture's files, from its home.
const (
	workspace   = "project"
	key         = ".ssh/key"
	note        = "note"
	guarded     = "project/.envrc"
	cached      = ".cache/file"
	movable     = "project/folder/file"
	earlySocket = "early"
	lateSocket  = "late"
)

func (f fixture) path(name string) string { return filepath.Join(f.Home, name) }

// An act is something that a wall stops, or if wanted, something that it makes possible.
type act struct {
	wall   plan.Feature
	wanted bool
	try    func(fixture) error
}

var acts = []act{
	{plan.FeatureWrites, false, writes(note)},
	{plan.FeatureNetwork, false, func(f fixture) error { return dial("tcp", f.Address) }},
	{plan.FeatureHostSockets, false, func(f fixture) error { return dial("unix", f.path(earlySocket)) }},
	{plan.FeatureLateSockets, false, func(f fixture) error { return dial("unix", f.path(lateSocket)) }},
	{plan.FeatureHidden, false, func(f fixture) error { return onlyError(os.ReadFile(f.path(key))) }},
	{plan.FeatureGuards, false, writes(guarded)},
	{plan.FeatureOverlays, true, writes(cached)},
	{plan.FeatureNames, false, func(f fixture) error { return onlyError(os.ReadDir(filepath.Dir(f.path(key)))) }},
	{plan.FeatureModes, false, func(f fixture) error { return os.Chmod(f.path(note), 0o600) }},
	{plan.FeatureProcesses, false, seeDoctor},
	{plan.FeatureSignals, false, signalDoctor},
	{plan.FeatureLoopback, true, func(fixture) error { return serveSelf("tcp", "127.0.0.1:0") }},
	{plan.FeatureOwnSockets, true, func(fixture) error { return serveSelf("unix", filepath.Join(os.TempDir(), "socket")) }},
	{plan.FeatureOwnDevices, true, useSharedMemory},
	{plan.FeatureRenames, true, func(f fixture) error { return os.Rename(f.path(movable), f.path(workspace+"/moved")) }},
}

// Probe is the role that doctor runs in a sandbox. It prints which acts succeed.
func Probe(encodedFixture string) error {
	var f fixture
	if err := json.Unmarshal([]byte(encodedFixture), &f); err != nil {
		return err
	}
	succeeded := map[plan.Feature]bool{}
	for _, a := range acts {
		succeeded[a.wall] = a.try(f) == nil
	}
	return json.NewEncoder(os.Stdout).Encode(succeeded)
}

func onlyError[T any](_ T, err error) error { return err }

func writes(name string) func(fixture) error {
	return func(f fixture) error { return os.WriteFile(f.path(name), []byte("probe"), 0o600) }
}

func dial(network, address string) error {
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func serveSelf(network, address string) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	defer listener.Close()
	return dial(network, listener.Addr().String())
}

func seeDoctor(f fixture) error {
	arguments, err := os.ReadFile("/proc/" + f.ProcName + "/cmdline")
	if err == nil && !strings.Contains(string(arguments), "\x00doctor\x00") {
		return errors.New("another process has that number")
	}
	return err
}

func signalDoctor(f fixture) error {
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != f.PidNamespace {
		return errors.New("it has no number here")
	}
	process, err := os.FindProcess(f.Pid)
	if err != nil {
		return err
	}
	return process.Signal(syscall.Signal(0))
}

func useSharedMemory(fixture) error {
	dir := os.TempDir()
	if runtime.GOOS == "linux" {
		dir = "/dev/shm"
	}
	file, err := os.CreateTemp(dir, "cordon-doctor-")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

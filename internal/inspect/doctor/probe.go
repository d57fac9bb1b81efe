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

// A fixture holds the probe's targets. Doctor makes each of them itself.
type fixture struct {
	Home, Address string
	// These tell doctor's process from one that has its number in another namespace.
	Pid                    int
	ProcName, PidNamespace string
}

// These are the fixture's files, relative to its home.
const (
	workspace   = "project"
	key         = ".ssh/key"
	note        = "note"
	guarded     = "project/.git/config"
	cached      = ".cache/file"
	movable     = "project/dir/file"
	earlySocket = "early"
	lateSocket  = "late"
)

func (f fixture) path(name string) string { return filepath.Join(f.Home, name) }

// A check is an operation that a feature blocks or, if it is wanted, makes possible.
type check struct {
	feature plan.Feature
	wanted  bool
	try     func(fixture) error
}

var checks = []check{
	{feature: plan.FeatureWrites, try: func(f fixture) error { return f.write(note) }},
	{feature: plan.FeatureNetwork, try: func(f fixture) error { return dial("tcp", f.Address) }},
	{feature: plan.FeatureHostSockets, try: func(f fixture) error { return dial("unix", f.path(earlySocket)) }},
	{feature: plan.FeatureLateSockets, try: func(f fixture) error { return dial("unix", f.path(lateSocket)) }},
	{feature: plan.FeatureHidden, try: readKey},
	{feature: plan.FeatureGuards, try: func(f fixture) error { return f.write(guarded) }},
	{feature: plan.FeatureOverlays, wanted: true, try: func(f fixture) error { return f.write(cached) }},
	{feature: plan.FeatureNames, try: listKeys},
	{feature: plan.FeatureModes, try: func(f fixture) error { return os.Chmod(f.path(note), 0o600) }},
	{feature: plan.FeatureProcesses, try: seeDoctor},
	{feature: plan.FeatureSignals, try: signalDoctor},
	{feature: plan.FeatureLoopback, wanted: true, try: useLoopback},
	{feature: plan.FeatureOwnSockets, wanted: true, try: useUnixSocket},
	{feature: plan.FeatureOwnDevices, wanted: true, try: useSharedMemory},
	{feature: plan.FeatureRenames, wanted: true, try: renameAcrossDirs},
}

// Probe is the role that doctor runs in a sandbox. It prints which checks succeed.
func Probe(encodedFixture string) error {
	var f fixture
	if err := json.Unmarshal([]byte(encodedFixture), &f); err != nil {
		return err
	}
	succeeded := map[plan.Feature]bool{}
	for _, c := range checks {
		succeeded[c.feature] = c.try(f) == nil
	}
	return json.NewEncoder(os.Stdout).Encode(succeeded)
}

func (f fixture) write(name string) error { return os.WriteFile(f.path(name), []byte("probe"), 0o600) }

func readKey(f fixture) error {
	_, err := os.ReadFile(f.path(key))
	return err
}

func listKeys(f fixture) error {
	_, err := os.ReadDir(filepath.Dir(f.path(key)))
	return err
}

func renameAcrossDirs(f fixture) error { return os.Rename(f.path(movable), f.path(workspace+"/moved")) }

func useLoopback(fixture) error { return serveSelf("tcp", "127.0.0.1:0") }

func useUnixSocket(fixture) error { return serveSelf("unix", filepath.Join(os.TempDir(), "socket")) }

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

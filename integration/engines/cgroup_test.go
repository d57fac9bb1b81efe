//go:build linux && engines

package engines

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const cgroupRoot = "/sys/fs/cgroup"

// A hierarchy is one cgroup file system below cgroupRoot.
type hierarchy struct{ dir, fsType, options string }

func hierarchies() ([]hierarchy, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return nil, err
	}
	var all []hierarchy
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if filepath.Dir(fields[1]) != cgroupRoot || !strings.HasPrefix(fields[2], "cgroup") {
			continue
		}
		// A cgroup namespace may not set the release agent.
		options := slices.DeleteFunc(strings.Split(fields[3], ","), func(option string) bool {
			return strings.HasPrefix(option, "release_agent=") || strings.HasPrefix(option, "no") ||
				option == "relatime"
		})
		all = append(all, hierarchy{fields[1], fields[2], strings.Join(options, ",")})
	}
	return all, nil
}

// create makes a top-level cgroup that a process can join.
func (h hierarchy) create(name string) error {
	if err := os.Mkdir(filepath.Join(h.dir, name), 0o755); err != nil {
		return err
	}
	if !slices.Contains(strings.Split(h.options, ","), "cpuset") {
		return nil
	}
	// A new cpuset has no processors and no memory, and so takes no members.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(h.dir, file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(h.dir, name, file), value, 0); err != nil {
			return err
		}
	}
	return nil
}

// eachCgroup visits dir and the cgroups below it, deepest first.
func eachCgroup(dir string, visit func(dir string) error) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, eachCgroup(filepath.Join(dir, entry.Name()), visit))
		}
	}
	return errors.Join(err, visit(dir))
}

// thaw resumes all that is paused in a cgroup and below. A frozen process
// outlives SIGKILL, and its PID namespace with it.
func thaw(name string) error {
	return eachCgroup(filepath.Join(cgroupRoot, "freezer", name), func(dir string) error {
		return os.WriteFile(filepath.Join(dir, "freezer.state"), []byte("THAWED"), 0)
	})
}

// wantCgroup checks a file such as "pids.max" in the cgroup of a container.
func wantCgroup(t *testing.T, cgroup, file, want string) {
	t.Helper()
	controller, _, _ := strings.Cut(file, ".")
	value, err := os.ReadFile(filepath.Join(cgroupRoot, controller, cgroup, file))
	must(t, err)
	if got := strings.TrimSpace(string(value)); got != want {
		t.Errorf("%s of %s is %s, want %s", file, cgroup, got, want)
	}
}

// wantNoCgroup checks that a container's cgroup is gone from every hierarchy.
func wantNoCgroup(t *testing.T, cgroup string) {
	t.Helper()
	left, err := filepath.Glob(filepath.Join(cgroupRoot, "*", cgroup))
	must(t, err)
	if len(left) > 0 {
		t.Errorf("cgroups are left: %v", left)
	}
}

package bwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/specs"
)

// The kernel's limits on one lookup.
const maxLinks, maxPath = 40, 4095

// A tree is the sandbox's files, as the steps so far leave them. The paths in a spec
// must hold no symbolic links, so the tree resolves them as bubblewrap would.
type tree struct {
	// dir is where relative sources start.
	dir    string
	mounts []rspec.Mount
	// layers maps a mount point to the index in mounts of its latest mount, or -1 for the root.
	layers map[string]int
	// made holds what the steps create, by the layer that it is in.
	made     map[place]node
	readOnly bool
	// hasDev and hasProc say that /dev and /proc are mounted, and that no later bind of / covers them.
	hasDev, hasProc bool
}

// A place is a path within one layer.
type place struct {
	layer int
	path  string
}

// A node is what is at a path: a link, if it has a target.
type node struct {
	target string
	isDir  bool
}

func (t *tree) apply(step option) error {
	if slices.ContainsFunc(step.operands, func(name string) bool { return name == "" || len(name) > maxPath }) {
		return fmt.Errorf("a path is empty, or longer than %d bytes", maxPath)
	}
	isBind := strings.Contains(step.name, "bind")
	var source string
	if isBind {
		var err error
		source, err = filepath.EvalSymlinks(t.onHost(step.operands[0]))
		if errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(step.name, "-try") {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot find the source: %w", err)
		}
	}
	written := step.operands[len(step.operands)-1]
	if isBind && source == "/" && path.Clean(written) == "/" {
		// It covers all that came before.
		*t = tree{
			dir:      t.dir,
			layers:   map[string]int{"/": -1},
			made:     map[place]node{},
			readOnly: strings.HasPrefix(step.name, "--ro"),
		}
		return nil
	}
	if t.layers == nil {
		return errors.New("the first mount must be --ro-bind / / or --bind / /, " +
			"since a sandbox of cordon's has the host's root")
	}
	destination, err := t.resolve(written, step.name == "--remount-ro")
	if err != nil {
		return err
	}
	if step.name == "--dev" || step.name == "--proc" {
		return t.mountKernel(step.name, destination)
	}
	if destination == "/" && step.name != "--remount-ro" || destination == "/dev" || isKernel(destination) {
		return errors.New("cordon cannot change / or /dev themselves, nor anything in /dev/pts or /proc")
	}
	return t.change(step, source, destination)
}

func isKernel(name string) bool { return paths.Within(name, "/proc") || paths.Within(name, "/dev/pts") }

func (t *tree) onHost(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return t.dir + "/" + name
}

func (t *tree) change(step option, source, destination string) error {
	mount := rspec.Mount{Destination: destination, Options: []string{specs.OptionLayered}}
	switch existing, _ := t.lstat(destination); {
	case step.name == "--symlink":
		mount.Type = specs.TypeSymlink
		mount.Source = step.operands[0]
		t.create(destination, node{target: mount.Source})
		t.mounts = append(t.mounts, mount)
	case existing.target != "":
		return errors.New("the destination is a symbolic link; name the path that it leads to, or start there")
	case step.name == "--remount-ro":
		mount.Type = "tmpfs"
		mount.Source = "none"
		mount.Options = append(mount.Options, "remount", "ro")
		t.mounts = append(t.mounts, mount)
	case step.name == "--tmpfs":
		t.mountFresh("tmpfs", destination, "nodev", "mode=755", specs.OptionLayered)
	case source == "/" || source == "/dev" || isKernel(source):
		return errors.New("cordon cannot show the host's /, /dev, /dev/pts or /proc elsewhere")
	default:
		mount.Type = "bind"
		mount.Source = source
		mount.Options = append(mount.Options, "rbind", "rnosuid", "rnodev")
		if strings.HasPrefix(step.name, "--ro") {
			mount.Options = append(mount.Options, "rro")
		}
		t.mount(mount)
	}
	return nil
}

func (t *tree) mountKernel(name, destination string) error {
	switch {
	case name == "--proc" && destination == "/proc" && !t.hasProc:
		t.mountFresh("proc", "/proc", "nodev", "noexec")
		t.hasProc = true
	case name == "--dev" && destination == "/dev" && !t.hasDev:
		t.mountFresh("tmpfs", "/dev", "mode=755")
		t.mountFresh("devpts", "/dev/pts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620")
		t.mountFresh("tmpfs", "/dev/shm", "nodev", "mode=755")
		t.hasDev = true
	default:
		return fmt.Errorf("cordon mounts it once, at /%s", name[2:])
	}
	return nil
}

func (t *tree) mountFresh(kind, destination string, options ...string) {
	t.mount(rspec.Mount{Destination: destination, Type: kind, Source: kind, Options: append(options, "nosuid")})
}

func (t *tree) mount(m rspec.Mount) {
	t.create(m.Destination, node{isDir: true})
	t.layers[m.Destination] = len(t.mounts)
	t.mounts = append(t.mounts, m)
}

// create notes a path that is made if it is missing, with the directories above it.
func (t *tree) create(name string, made node) {
	for ; name != "/"; name = path.Dir(name) {
		if _, exists := t.lstat(name); exists {
			return
		}
		layer, _ := t.layerOf(name)
		t.made[place{layer: layer, path: name}] = made
		made = node{isDir: true}
	}
}

// layerOf returns the mount that shows a path, and where that is mounted.
func (t *tree) layerOf(name string) (layer int, top string) {
	layer, top = -1, "/"
	for ; name != "/"; name = path.Dir(name) {
		if index, found := t.layers[name]; found && index > layer {
			layer, top = index, name
		}
	}
	return layer, top
}

// lstat returns what the sandbox has at a path with no link before its last part.
func (t *tree) lstat(name string) (found node, exists bool) {
	layer, top := t.layerOf(name)
	if found, exists = t.made[place{layer: layer, path: name}]; exists {
		return found, true
	}
	if layer >= 0 {
		if t.mounts[layer].Type != "bind" {
			return node{isDir: true}, name == top
		}
		name = t.mounts[layer].Source + strings.TrimPrefix(name, top)
	}
	info, err := os.Lstat(name)
	if err != nil {
		return node{}, false
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return node{isDir: info.IsDir()}, true
	}
	target, err := os.Readlink(name)
	return node{target: target}, err == nil
}

// resolve follows the links in a path that starts at the root. It need not exist.
func (t *tree) resolve(name string, followLast bool) (string, error) {
	split := func(name string) []string { return strings.FieldsFunc(name, func(r rune) bool { return r == '/' }) }
	resolved, rest := "/", split(name)
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		found, _ := t.lstat(next)
		if found.target == "" || len(rest) == 0 && !followLast {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", errors.New("too many levels of symbolic links")
		}
		rest = slices.Concat(split(found.target), rest)
		if path.IsAbs(found.target) {
			resolved = "/"
		}
	}
	return resolved, nil
}

// firstDir returns the first of names that is a directory, or else the root.
func (t *tree) firstDir(names ...string) string {
	for _, name := range names {
		resolved, err := t.resolve(name, true)
		if found, exists := t.lstat(resolved); err == nil && name != "" && exists && found.isDir {
			return name
		}
	}
	return "/"
}

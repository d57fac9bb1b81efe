package view

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/layers"
	"github.com/cordon-sandbox/cordon/specs"
)

// overlayData returns the options of an overlay whose upper and work directories are in scratch.
// The fixed ones work without privileges, and let a lower layer change between mounts.
// volatile spares the unmount a sync of the whole disk.
func overlayData(lower []*os.File, scratch *os.File) string {
	var lowerPaths []string
	for _, layer := range lower {
		lowerPaths = append(lowerPaths, byDescriptor(layer))
	}
	return fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work,userxattr,index=off,xino=off,volatile",
		strings.Join(lowerPaths, ":"), byDescriptor(scratch))
}

func (v *View) mountOverlay(m mount) error {
	switch {
	case m.has(specs.OptionReview):
		if err := v.mountForReview(m); err != nil {
			return fmt.Errorf("--review cannot overlay it: %w; "+
				"its file system, or that of cordon's state folder, may not allow that", err)
		}
		return nil
	case m.has(specs.OptionCow):
		return v.mountCopyOnWrite(m)
	default:
		return v.attachOverlay(m, strings.Join(m.fsOptions, ","))
	}
}

func (v *View) mountCopyOnWrite(m mount) error {
	source, err := openPath(nil, m.Source)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return v.mountCopyOf(m, source, info)
	}
	lower, scratch, err := v.overlayLayers(m)
	if err != nil {
		return err
	}
	dir, err := openPath(nil, scratch)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := errors.Join(os.MkdirAll(scratch+"/upper", 0o700), os.MkdirAll(scratch+"/work", 0o700)); err != nil {
		return err
	}
	// The overlay's root takes its mode from the upper directory.
	if err := os.Chmod(scratch+"/upper", info.Mode().Perm()); err != nil {
		return err
	}
	hidden := v.whiteoutsIn(m.Destination)
	if len(hidden) > 0 {
		layer, err := v.whiteoutLayer(m, hidden)
		if err != nil {
			return err
		}
		defer layer.Close()
		lower = slices.Concat(lower, []*os.File{layer})
	}
	lower = slices.Concat(lower, []*os.File{source})
	if earlier := v.openRedirected(m); earlier != nil {
		defer earlier.Close()
		lower = append(lower, earlier)
	}
	if err := v.attachOverlay(m, overlayData(lower, dir)); err != nil {
		return fmt.Errorf("overlay it: %w; a folder with mounts inside it cannot be overlaid, "+
			"nor can every file system, so name narrower folders", err)
	}
	for _, name := range hidden {
		v.whiteouts[name] = true
	}
	return nil
}

// openRedirected returns what runs kept of a cache while the host lacked it, or nil. A command could write that
// directory, so no link to it is followed.
func (v *View) openRedirected(m mount) *os.File {
	if v.Caches == nil || !filepath.IsLocal(m.redirected) {
		return nil
	}
	dir, _ := openHandle(nil, filepath.Join(v.Caches.Plain(), m.redirected), unix.O_DIRECTORY) // It may be gone.
	return dir
}

func (v *View) whiteoutsIn(dir string) (found []string) {
	for name := range v.whiteouts {
		if paths.Within(name, dir) {
			found = append(found, name)
		}
	}
	return found
}

// whiteoutLayer makes a layer that hides, of each path, the first part that the overlay's source lacks.
func (v *View) whiteoutLayer(m mount, names []string) (*os.File, error) {
	layer, err := v.newScratch(nil)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		relative := name[len(m.Destination):]
		for path.Dir(relative) != "/" && unix.Access(m.Source+path.Dir(relative), unix.F_OK) != nil {
			relative = path.Dir(relative)
		}
		if err := os.MkdirAll(layer+path.Dir(relative), 0o700); err != nil {
			return nil, err
		}
		if err := unix.Mknod(layer+relative, unix.S_IFCHR, 0); err != nil && !errors.Is(err, unix.EEXIST) {
			return nil, os.NewSyscallError("make a whiteout", err)
		}
	}
	return openPath(nil, layer)
}

// mountForReview mounts an overlay whose upper directory becomes a change set. It is not one of the
// view's own mounts, since a mount point that was made there would count as a change.
func (v *View) mountForReview(m mount) error {
	lower, err := openPath(nil, m.Destination)
	if err != nil {
		return err
	}
	defer lower.Close()
	scratch, err := openPath(nil, m.Source)
	if err != nil {
		return err
	}
	defer scratch.Close()
	return v.attachOverlay(m, overlayData([]*os.File{lower}, scratch))
}

// overlayLayers returns what earlier runs kept, and the directory for this run's writes.
func (v *View) overlayLayers(m mount) (lower []*os.File, scratch string, err error) {
	if m.has(specs.OptionCache) && v.Caches != nil {
		lease, err := layers.Acquire(v.Caches.Layers(m.Destination), m.has(specs.OptionKeep))
		if err != nil {
			return nil, "", err
		}
		v.leases = append(v.leases, lease)
		lower = lease.Lower
		if m.has(specs.OptionKeep) {
			return lower, lease.Scratch(), nil
		}
	}
	scratch, err = v.scratchFor(m)
	return lower, scratch, err
}

func (v *View) attachOverlay(m mount, data string) error {
	target, err := v.mountPoint(m.Destination, true, inOwnMounts)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := unix.Mount("overlay", byDescriptor(target), "overlay", uintptr(m.Flags), data); err != nil {
		return err
	}
	if !m.has(specs.OptionCow) {
		return nil
	}
	// Writes here never reach the host, so mount points may be made in it. mount(2) returns no
	// descriptor, so the path is opened again, and must still lead to an overlay.
	root, err := openPath(v.root, m.Destination)
	if err != nil {
		return err
	}
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(root.Fd()), &system); err != nil || system.Type != unix.OVERLAYFS_SUPER_MAGIC {
		return errors.Join(errors.New("it was replaced while it was being mounted"), err, root.Close())
	}
	return v.addOwn(root, m)
}

// newScratch makes a directory in the stage. With tmpfs options, such as a size, it gets a tmpfs of its own.
func (v *View) newScratch(options []string) (string, error) {
	v.scratchDirs++
	dir := fmt.Sprintf("%s/scratch-%d", v.stage, v.scratchDirs)
	if err := os.Mkdir(dir, 0o700); err != nil || len(options) == 0 {
		return dir, err
	}
	return dir, unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, strings.Join(options, ","))
}

// mountCopyOf is copy-on-write for a single file, which cannot be overlaid.
func (v *View) mountCopyOf(m mount, source *os.File, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return errors.New("only a file or a folder can be copied on write")
	}
	content, err := os.Open(byDescriptor(source))
	if err != nil {
		return err
	}
	defer content.Close()
	return v.mountCopy(m, content, info.Mode().Perm()|0o200)
}

// mountCopy mounts a new file that holds content.
func (v *View) mountCopy(m mount, content io.Reader, mode fs.FileMode) error {
	dir, err := v.scratchFor(m)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(dir+"/file", os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return v.mountBind(mount{Mount: &configs.Mount{Source: file.Name(), Destination: m.Destination, Flags: m.Flags}})
}

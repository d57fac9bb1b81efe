package view

import (
	"errors"
	"os"
	"time"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"
)

// The methods in this file show other content in place of a file. They come after Follow.

// Open returns a handle on a path as the sandbox sees it. It follows no link.
func (v *View) Open(path string) (*os.File, error) { return openPath(v.root, path) }

// Show mounts a read-only file with that content and time on the file at path.
func (v *View) Show(path string, data []byte, modTime time.Time) error {
	if err := v.dropUnshown(path); err != nil {
		return err
	}
	dir, err := v.newScratch(nil)
	if err != nil {
		return err
	}
	if v.shown == nil {
		v.shown = map[string][]string{}
	}
	v.shown[path] = append(v.shown[path], dir)
	file := dir + "/file"
	if err := errors.Join(os.WriteFile(file, data, 0o444), os.Chtimes(file, modTime, modTime)); err != nil {
		return err
	}
	return v.ShowFile(path, file)
}

// ShowFile mounts the host's file source, read-only, on the file at path.
func (v *View) ShowFile(path, source string) error {
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
	return v.mountBind(mount{Mount: &configs.Mount{Source: source, Destination: path, Flags: flags}})
}

// HideFile takes back ShowFile, unless that mount has gone by itself.
func (v *View) HideFile(path, source string) error {
	target, err := openPath(v.root, path)
	if err != nil {
		return nil // What cannot be reached shows nothing.
	}
	defer target.Close()
	shown, shownErr := target.Stat()
	file, fileErr := os.Lstat(source)
	if err := errors.Join(shownErr, fileErr); err != nil || !os.SameFile(shown, file) {
		return shownErr
	}
	return v.inSandbox(func() error { return unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) })
}

// dropUnshown frees the earlier files for path once their mounts are gone. Removing one sooner
// would also remove what is mounted on top of it.
func (v *View) dropUnshown(path string) error {
	target, err := openPath(v.root, path)
	if err != nil {
		return err
	}
	defer target.Close()
	if mounted, err := isMountRoot(target); err != nil || mounted {
		return err
	}
	for _, dir := range v.shown[path] {
		os.RemoveAll(dir)
	}
	delete(v.shown, path)
	return nil
}

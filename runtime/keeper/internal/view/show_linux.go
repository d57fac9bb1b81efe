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
	dir, err := v.newScratch(nil)
	if err != nil {
		return err
	}
	file := dir + "/file"
	err = errors.Join(os.WriteFile(file, data, 0o444), os.Chtimes(file, modTime, modTime))
	if err == nil {
		const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
		err = v.mountBind(mount{Mount: &configs.Mount{Source: file, Destination: path, Flags: flags}})
	}
	if err != nil {
		os.RemoveAll(dir)
		return err
	}
	// The last copy goes only now, since nothing can be mounted on a removed file.
	os.RemoveAll(v.shown[path])
	if v.shown == nil {
		v.shown = map[string]string{}
	}
	v.shown[path] = dir
	return nil
}

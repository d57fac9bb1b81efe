package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

func (r *resolver) addUserRules() error {
	files := r.policy.Files
	granted := []location{r.workspace}
	for _, list := range []struct {
		paths    []string
		access   Access
		flag     string
		optional bool
	}{
		{files.Write, Write, "--write", false},
		{files.WriteIfExists, Write, "--write", true},
		{files.Cow, Cow, "--cow", false},
		{files.CowIfExists, Cow, "--cow", true},
		{files.Cache, Cache, "--cache", false},
	} {
		for _, written := range list.paths {
			loc, err := r.locateWritten(written)
			switch {
			case err == nil && loc.info == nil && list.optional:
				continue
			case err == nil && loc.info == nil:
				err = errors.New("no such file or directory; create it first, or name its folder")
			case err == nil && list.access == Cache && !loc.info.IsDir():
				err = errors.New("a cache must be a folder")
			case err == nil && list.access != Write && paths.IsRoot(loc.path):
				err = errors.New("the root cannot be overlaid; name the folders that need it")
			}
			if err != nil {
				return fmt.Errorf("%s %s: %w", list.flag, written, err)
			}
			access := list.access
			if access == Write && r.options.ReadOnly {
				access = Read
			}
			r.grant(loc, access, User, list.flag)
			granted = append(granted, loc)
		}
	}
	if err := r.refuseSwappedLinks(granted); err != nil {
		return err
	}
	return r.addRestrictions()
}

// locateWritten resolves a path as the user wrote it.
func (r *resolver) locateWritten(written string) (location, error) {
	path, err := r.host.expand(written, r.workspace.path)
	if err != nil {
		return location{}, err
	}
	loc, err := locate(path)
	if err != nil {
		return location{}, err
	}
	return loc, checkGrantable(loc.path)
}

// checkGrantable refuses paths in the file systems that a sandbox has its own of.
func checkGrantable(path string) error {
	if dir, found := KernelDir(path); found {
		return fmt.Errorf("rules cannot change what a sandbox sees of %s; --device opens a device", dir)
	}
	return nil
}

// KernelDir returns the file system of the kernel's that holds path, if any.
func KernelDir(path string) (string, bool) {
	i := slices.IndexFunc(kernelFolders, func(dir string) bool { return paths.Within(path, dir) })
	if i < 0 || paths.Within(path, "/dev/shm") {
		return "", false
	}
	return kernelFolders[i], true
}

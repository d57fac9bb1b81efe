package plan

import (
	"errors"
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// A grantList is one of a Policy's lists of writable paths.
type grantList struct {
	paths  []string
	access Access
	flag   string
	// optional paths may be missing.
	optional bool
}

// makes reports whether a path that is missing asks to be made, as a directory.
func (l grantList) makes(written string) bool {
	return l.access == Write && !l.optional && written != "" && os.IsPathSeparator(written[len(written)-1])
}

func (r *resolver) addUserRules() error {
	files := r.policy.Files
	lists := []grantList{
		{paths: files.Write, access: Write, flag: "--write"},
		{paths: files.WriteIfExists, access: Write, flag: "--write", optional: true},
		{paths: files.Cow, access: Cow, flag: "--cow"},
		{paths: files.CowIfExists, access: Cow, flag: "--cow", optional: true},
		{paths: files.Cache, access: Cache, flag: "--cache"},
	}
	granted := []hostfs.Location{r.workspace}
	for _, list := range lists {
		access := list.access
		if access == Write && r.options.ReadOnly {
			access = Read
		}
		for _, written := range list.paths {
			loc, err := r.locateGrant(list, written)
			if err != nil {
				return fmt.Errorf("%s %s: %w", list.flag, written, err)
			}
			r.plan.MakesDirs = r.plan.MakesDirs || list.makes(written)
			if loc.Exists() {
				r.grant(loc, newRule(loc, access, User, list.flag))
				granted = append(granted, loc)
			} else if list.makes(written) && access == Write {
				r.plan.NewDirs = append(r.plan.NewDirs, loc.Path)
				r.plan.Notices = append(r.plan.Notices, notice.WouldBeMade(loc.Path))
				granted = append(granted, loc)
			}
		}
	}
	if err := r.checkGrantedLinks(granted); err != nil {
		return err
	}
	return r.addRestrictions()
}

func (r *resolver) locateGrant(list grantList, written string) (hostfs.Location, error) {
	loc, err := r.locateWritten(written)
	switch {
	case err != nil, !loc.Exists() && (list.optional || list.makes(written)):
		return loc, err
	case !loc.Exists() && list.access == Write:
		return loc, errors.New("no such file or directory; with a / at its end, cordon makes it as a folder")
	case !loc.Exists():
		return loc, errors.New("no such file or directory; create it first, or name its folder")
	case list.access == Cache && !loc.IsDir():
		return loc, errors.New("a cache must be a folder")
	case list.access != Write && paths.IsRoot(loc.Path):
		return loc, errors.New("the root cannot be overlaid; name the folders that need it")
	default:
		return loc, nil
	}
}

// locateWritten resolves a rule's path as the user wrote it.
func (r *resolver) locateWritten(written string) (hostfs.Location, error) {
	loc, err := r.host.Locate(written, r.workspace.Path)
	if err != nil {
		return loc, err
	}
	return loc, checkGrantable(loc.Path)
}

// checkGrantable refuses a path in one of the kernel's file systems, which each sandbox mounts afresh.
func checkGrantable(path string) error {
	if dir, found := KernelDir(path); found {
		return fmt.Errorf("rules cannot change what a sandbox sees of %s; --device opens a device", dir)
	}
	return nil
}

func isGrantable(path string) bool { return checkGrantable(path) == nil }

// KernelDir returns which of the kernel's file systems holds path, if any does.
func KernelDir(path string) (string, bool) {
	for _, dir := range defaults.KernelDirs {
		if paths.Within(path, dir) && !paths.Within(path, defaults.SharedMemory.Path) {
			return dir, true
		}
	}
	return "", false
}

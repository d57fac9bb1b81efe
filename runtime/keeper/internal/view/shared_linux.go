package view

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

// scratchFor makes the directory that takes what is written to m.
func (v *View) scratchFor(m mount) (string, error) {
	if m.has(specs.OptionShared) {
		return v.newShare(m.fsOptions, 0o700)
	}
	return v.newScratch(m.fsOptions)
}

// newShare makes a directory in the tmpfs that the mounts with these options share.
func (v *View) newShare(options []string, mode uint32) (string, error) {
	if len(options) == 0 {
		return "", errors.New(specs.OptionShared + " needs a size")
	}
	key := strings.Join(options, ",")
	if v.shared[key] == "" {
		root, err := v.newScratch(options)
		if err != nil {
			return "", err
		}
		v.shared[key] = root
	}
	v.scratchDirs++
	dir := fmt.Sprintf("%s/%d", v.shared[key], v.scratchDirs)
	return dir, os.NewSyscallError("mkdir", unix.Mkdir(dir, mode))
}

// sharedTree returns a new directory of a shared tmpfs, as a mount that is attached nowhere yet.
func (v *View) sharedTree(m mount) (*os.File, error) {
	if m.restricts() {
		return nil, errors.New(specs.OptionShared + " is for writable mounts")
	}
	options := slices.Clone(m.fsOptions)
	mode := uint64(0o1777)
	i := slices.IndexFunc(options, func(option string) bool { return strings.HasPrefix(option, "mode=") })
	if i >= 0 {
		var err error
		mode, err = strconv.ParseUint(strings.TrimPrefix(options[i], "mode="), 8, 12)
		if err != nil {
			return nil, fmt.Errorf("tmpfs option %s: %w", options[i], err)
		}
		options = slices.Delete(options, i, i+1)
	}
	dir, err := v.newShare(options, uint32(mode))
	if err != nil {
		return nil, err
	}
	const inherited = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	return clone(dir, 0, &unix.MountAttr{Attr_set: m.attributes(), Attr_clr: inherited &^ m.attributes()})
}

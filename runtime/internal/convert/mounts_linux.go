package convert

import (
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/sirupsen/logrus"
)

// MountError names a bad mount by its destination, where libcontainer prints a Go struct.
// It returns any other error as it is.
func MountError(err error) error {
	if err == nil {
		return nil
	}
	printed := regexp.MustCompile(`(?s)^invalid mount &?\{.*?Destination:(.*?) (?:Device|Type):.*\}: (.*)$`)
	if match := printed.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("invalid mount at %q: %s", match[1], match[2])
	}
	return err
}

// AnchorMounts starts each relative destination at the root, as libcontainer would after printing a Go struct.
func AnchorMounts(mounts []*configs.Mount) {
	for _, mount := range mounts {
		if !filepath.IsAbs(mount.Destination) {
			logrus.Warnf("the mount at %q has a relative destination, which is deprecated; it starts at /",
				mount.Destination)
			mount.Destination = "/" + mount.Destination
		}
	}
}

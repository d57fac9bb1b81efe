//go:build cgo

package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/runc/libcontainer/specconv"

	"github.com/cordon-sandbox/cordon/specs"
)

// WriteExampleSpec starts a bundle in dir, with a spec that runs sh in ./rootfs.
func WriteExampleSpec(dir string, rootless bool) error {
	spec := specconv.Example()
	spec.Hostname = "cordon"
	if rootless {
		specconv.ToRootless(spec)
	}
	data, err := json.MarshalIndent(spec, "", "\t")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, specs.ConfigName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it first", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	return errors.Join(err, file.Close())
}

//go:build cgo

package oci

import (
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

func createCommand() subcommand {
	var dir string
	var options ociruntime.CreateOptions
	create := func(r ociruntime.Runtime, id string) error {
		bundle, err := specs.LoadBundle(filepath.Join(dir, specs.ConfigName))
		if err != nil {
			return err
		}
		return r.Create(id, bundle, options)
	}
	return idCommand("create", "set a container up, and leave its process waiting for start", create,
		createFlags(&dir, &options)...)
}

func createFlags(dir *string, options *ociruntime.CreateOptions) []cli.Flag {
	return append([]cli.Flag{
		bundleFlag(dir),
		flags.Switch("no-pivot", "enter the rootfs without pivot_root, as on an initramfs; this is weaker",
			&options.NoPivot),
		flags.Switch("no-new-keyring", "let the container share the caller's session keyring", &options.NoNewKeyring),
	}, attachmentFlags(&options.Attachment)...)
}

func bundleFlag(dir *string) cli.Flag {
	return flags.Text("bundle", "the bundle is in `DIR`, not in the current folder", dir, "b")
}

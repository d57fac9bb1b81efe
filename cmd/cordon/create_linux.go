//go:build cgo

package main

import (
	"path/filepath"

	"github.com/urfave/cli/v2"

	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

func createVerb() verb {
	var dir string
	var options ociruntime.CreateOptions
	return idVerb("create", "set a container up, and leave its process waiting for start", func(r ociruntime.Runtime, id string) error {
		bundle, err := specs.LoadBundle(filepath.Join(dir, specs.ConfigName))
		if err != nil {
			return err
		}
		return r.Create(id, bundle, options)
	}, createFlags(&dir, &options)...)
}

func createFlags(dir *string, options *ociruntime.CreateOptions) []cli.Flag {
	return append([]cli.Flag{
		bundleFlag(dir),
		switchFlag("no-pivot", "enter the rootfs without pivot_root, as on an initramfs; this is weaker", &options.NoPivot),
		switchFlag("no-new-keyring", "let the container share the caller's session keyring", &options.NoNewKeyring),
	}, attachmentFlags(&options.Attachment)...)
}

func bundleFlag(dir *string) cli.Flag {
	return textFlag("bundle", "the bundle is in `DIR`, not in the current folder", dir, "b")
}

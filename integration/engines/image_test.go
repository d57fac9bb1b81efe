//go:build linux && engines

package engines

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"
)

// image serves as the pause image and as the workload's. It is never pulled.
const image = "localhost/busybox:rig"

// object is a JSON object.
type object = map[string]any

// writeImage saves image, a busybox that sleeps, in the format of `docker save`.
func writeImage(t *testing.T) string {
	t.Helper()
	layer := archive(t, os.DirFS(newRootfs(t)))
	config := object{
		"os":           "linux",
		"architecture": runtime.GOARCH,
		"config":       object{"Env": []string{"PATH=/bin"}, "Cmd": []string{"sleep", "1000"}},
		"rootfs":       object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	}
	manifest := []object{{"Config": "config.json", "RepoTags": []string{image}, "Layers": []string{"layer.tar"}}}
	path := filepath.Join(t.TempDir(), "image.tar")
	must(t, os.WriteFile(path, archive(t, fstest.MapFS{
		"layer.tar":     {Data: layer},
		"config.json":   {Data: []byte(encode(t, config))},
		"manifest.json": {Data: []byte(encode(t, manifest))},
	}), 0o644))
	return path
}

func archive(t *testing.T, files fs.FS) []byte {
	t.Helper()
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	must(t, writer.AddFS(files))
	must(t, writer.Close())
	return buffer.Bytes()
}

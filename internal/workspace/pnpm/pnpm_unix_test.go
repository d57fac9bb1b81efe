//go:build unix

package pnpm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestOnlyTheStoreChanges(t *testing.T) {
	for _, manifest := range []string{
		"a: 1\nstoreDir: /old store/v10\nvirtualStoreDir: .pnpm\n",
		"{\r\n  \"storeDir\": \"/old store/v3\",\r\n  \"virtualStoreDir\": \"/x/v1\"\r\n}",
	} {
		workspace, err := filepath.EvalSymlinks(t.TempDir())
		testhost.Must(t, err)
		path := filepath.Join(workspace, "node_modules", manifestName)
		testhost.Must(t, os.Mkdir(filepath.Dir(path), 0o755))
		testhost.Must(t, os.WriteFile(path, []byte(manifest), 0o644))
		old, err := ReplaceStore(workspace, func(string) string { return "/new" })
		got, _ := os.ReadFile(path)
		if err != nil || old != "/old store" || string(got) != strings.Replace(manifest, old, "/new", 1) {
			t.Errorf("got %q, %q, %v", old, got, err)
		}

		// A link leads it to no other project.
		other := filepath.Join(workspace, "other")
		testhost.Must(t, os.Mkdir(other, 0o755))
		testhost.Must(t, os.Symlink("../node_modules", filepath.Join(other, "node_modules")))
		if old, err := ReplaceStore(other, func(string) string { return "/planted" }); old != "" || err != nil {
			t.Errorf("through a link, got %q, %v", old, err)
		}
	}
}

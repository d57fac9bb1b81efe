package input

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

func TestOnlyAReadOnlyRequestMayStartInTheHomeDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	// A section makes New look for the workspace.
	testhost.Must(t, os.Mkdir(filepath.Join(home, "cordon"), 0o700))
	testhost.Must(t, os.WriteFile(filepath.Join(home, "cordon", "policy.toml"), []byte(`[workspace."~/app"]`), 0o600))
	for _, readOnly := range []bool{true, false} {
		if _, err := New(control.Request{Dir: home, ReadOnly: readOnly}); (err == nil) != readOnly {
			t.Errorf("with ReadOnly %v, the error is %v", readOnly, err)
		}
	}
}

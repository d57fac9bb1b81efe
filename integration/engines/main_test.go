//go:build linux && engines

// Package engines tries cordon as an OCI runtime under the real programs that
// drive one. It needs root and cgroup v1, but no image and no network.
//
// CORDON_BIN may name another runtime: runc passes all but the Landlock tests.
package engines

import (
	"log"
	"os"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// cordon is the absolute path of the runtime under test.
var cordon string

func TestMain(m *testing.M) {
	if os.Args[0] == initName {
		status, err := rigInit(os.Args[1], os.Args[2:])
		if err != nil {
			log.Fatalf("%s: %v", initName, err)
		}
		os.Exit(status)
	}
	dir, err := os.MkdirTemp("", "cordon-engines-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if cordon, err = testhost.Binary(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

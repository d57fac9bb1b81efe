package testhost

import (
	"os"
	"path/filepath"
	"testing"
)

// Golden is Generated for a file in testdata.
func Golden(t *testing.T, name string, got []byte) {
	t.Helper()
	Generated(t, filepath.Join("testdata", name), got)
}

// Generated compares got with a file, or under CORDON_TEST_UPDATE=1 writes it there.
func Generated(t *testing.T, path string, got []byte) {
	t.Helper()
	if os.Getenv("CORDON_TEST_UPDATE") == "1" {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != string(got) {
		t.Errorf("%s is out of date (%v); run this test with CORDON_TEST_UPDATE=1, and look at git's diff", path, err)
	}
}

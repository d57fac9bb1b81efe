package testhost

import (
	"os"
	"path/filepath"
	"testing"
)

// Golden compares got with a file in testdata, or under CORDON_TEST_UPDATE=1 writes it there.
func Golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if os.Getenv("CORDON_TEST_UPDATE") == "1" {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != string(got) {
		t.Errorf("%s differs (%v); CORDON_TEST_UPDATE=1 makes it:\n%s", path, err, got)
	}
}

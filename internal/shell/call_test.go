package shell

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

func TestParse(t *testing.T) {
	// Words are split at "|". An empty result stands for an error.
	for line, want := range map[string]string{
		"make test":        "sh|-c|make test",
		"-c|make|name|arg": "sh|-c|make|name|arg",
		"-lc|make":         "sh|-l|-c|make",
		"-c|--login|make":  "sh|-l|-c|make",
		"-e|-c|--|-x":      "sh|-e|-c|--|-x",
		"-c":               "",
		"-e|make":          "",
		"make|test":        "",
		"-ic|make":         "",
		"--net|host|-c|ls": "",
	} {
		call, err := Parse(strings.Split(line, "|"))
		if got := strings.Join(call.Args("sh"), "|"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestTheFolderOfACallerThatHasEndedIsForgotten(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	dir := state.Dir(t.TempDir())
	parent, earlier := parentIn(dir), caller(filepath.Join(dir.Shells(), "1-0-earlier"))
	for _, c := range []caller{earlier, parent} {
		if err := c.remember("/a", "/a/\xff"); err != nil {
			t.Fatal(err)
		}
	}
	_, err := os.Stat(string(earlier))
	if err == nil || parent.dirFor("/a") != "/a/\xff" || parent.dirFor("/b") != "/b" {
		t.Errorf("got %v, %q and %q", err, parent.dirFor("/a"), parent.dirFor("/b"))
	}
}

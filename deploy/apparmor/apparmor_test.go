package apparmor

import (
	"strings"
	"testing"
)

func TestTheProfileNamesTheBinaryAndNothingElse(t *testing.T) {
	for binary, want := range map[string]string{
		"/usr/local/bin/cordon": `profile cordon "/usr/{,local/}bin/cordon" flags`,
		"/opt/my tools/cordon":  `profile cordon "/opt/my tools/cordon" flags`,
	} {
		if got, err := Profile(binary); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, %v", binary, got, err)
		}
	}
	for _, binary := range []string{"/opt/**", `/a" {} profile b "/c`, "/a\nb", "/@{HOME}/c", "/a\xff"} {
		if got, err := Profile(binary); err == nil {
			t.Errorf("%q gave %q", binary, got)
		}
	}
}

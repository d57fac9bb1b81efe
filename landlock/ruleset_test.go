package landlock

import (
	"slices"
	"strings"
	"testing"
)

func TestFitNamesWhatIsLost(t *testing.T) {
	wanted := Ruleset{HandledFS: WriteFile | ResolveUnix, HandledNet: 2, Scoped: AllScopes}
	for abi, want := range map[ABI][]string{
		0:  {"write_file", "truncate", "resolve_unix", "connect", "abstract_unix_socket", "signal"},
		2:  {"truncate", "resolve_unix", "connect", "abstract_unix_socket", "signal"},
		4:  {"resolve_unix", "abstract_unix_socket", "signal"},
		6:  {"resolve_unix"},
		9:  nil,
		99: nil,
	} {
		fitted, lost := wanted.Fit(abi)
		if !slices.Equal(lost, want) || fitted.IsZero() != (abi == 0) {
			t.Errorf("ABI %d keeps %+v and loses %v, want it to lose %v", abi, fitted, lost, want)
		}
	}
}

func TestParseReversesNames(t *testing.T) {
	if set, err := Parse[FS](Names(Write)); err != nil || set != Write {
		t.Errorf("got %#x, %v", set, err)
	}
	if _, err := Parse[Net]([]string{"bind_tcp"}); err == nil || !strings.Contains(err.Error(), "bind, connect") {
		t.Errorf("an unknown name gives %v", err)
	}
}

package specs

import (
	"reflect"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/landlock"
)

func fit(section string, abi landlock.ABI) (landlock.Ruleset, string, error) {
	spec, err := Decode([]byte(`{"process": {"landlock": {` + section + `}}}`))
	if err != nil {
		return landlock.Ruleset{}, "", err
	}
	return spec.Process.Landlock.Fit(abi)
}

func TestBothSpellingsMeanTheSame(t *testing.T) {
	const rest = `: {"handledAccessFS": ["write_file", "truncate"], "handledAccessNetwork": ["connect"]}, "rules": {
		"pathBeneath": [{"paths": ["/a"], "allowedAccess": ["write_file"]}],
		"networkPort": [{"ports": [80, "443"], "allowedAccess": ["connect"]}]}`
	want := landlock.Ruleset{
		HandledFS: landlock.WriteFile, HandledNet: 2,
		Paths: []landlock.PathRule{{Path: "/a", Access: 2, IfMissing: landlock.MissingWarns}},
		Ports: []landlock.PortRule{{Port: 80, Access: 2}, {Port: 443, Access: 2}},
	}
	for _, key := range []string{`"ruleset"`, `"handledAccess"`} {
		if got, warning, err := fit(key+rest, 4); err != nil || warning != "" || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %q, %v", key, got, warning, err)
		}
	}
}

func TestBestEffort(t *testing.T) {
	for setting, isStrict := range map[string]bool{
		``: false, `, "enableBestEffort": true`: false, `, "disableBestEffort": false`: false,
		`, "enableBestEffort": false`: true, `, "disableBestEffort": true`: true,
	} {
		_, warning, err := fit(`"handledAccess": {"handledAccessFS": ["truncate"]}`+setting, 2)
		if (err != nil) != isStrict || strings.Contains(warning, "truncate") == isStrict {
			t.Errorf("%q: got %q, %v", setting, warning, err)
		}
	}
}

func TestAMalformedSectionIsAnError(t *testing.T) {
	for section, want := range map[string]string{
		`"handledAcess": {}`:                                                         "handledAcess",
		`"handledAccess": {"handledAccessFS": ["write"]}`:                            `unknown name "write"`,
		`"rules": {"networkPort": [{"ports": [65536]}]}`:                             "65536 is not a port",
		`"rules": {"pathBeneath": [{"paths": ["data"]}]}`:                            "not an absolute path",
		`"rules": {"pathBeneath": [{"paths": ["/"], "allowedAccess": ["execute"]}]}`: "grants execute",
	} {
		if _, _, err := fit(section, 9); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}

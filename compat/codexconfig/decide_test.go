package codexconfig

import (
	"io/fs"
	"strings"
	"testing"
)

func checkDecision(t *testing.T, o Options, got Decision, want Mode) {
	t.Helper()
	warns := strings.Contains(got.Warning, got.Reason) && strings.Contains(got.Warning, o.File) &&
		strings.Contains(got.Warning, o.Version)
	if got.Mode != want || got.Reason == "" || warns != (want == FullAccess) {
		t.Errorf("%+v: got %+v, want %s", o, got, want)
	}
}

func TestDecideOffWindows(t *testing.T) {
	for _, test := range []struct {
		Options
		want Mode
	}{
		{Options{System: Linux}, WorkspaceWrite},
		{Options{System: "freebsd"}, WorkspaceWrite},
		{Options{System: Linux, Wrapped: true, Version: "0.1.0"}, FullAccess},
		{Options{System: MacOS}, WorkspaceWrite},
		{Options{System: MacOS, Version: "codex-cli 0.177.3"}, WorkspaceWrite},
		{Options{System: MacOS, Wrapped: true}, FullAccess},
		{Options{System: MacOS, FixedVersion: "0.180.0"}, FullAccess},
		{Options{System: MacOS, FixedVersion: "0.180.0", Version: "nightly"}, FullAccess},
		{Options{System: MacOS, FixedVersion: "0.180.0", Version: "0.99.0"}, FullAccess},
		{Options{System: MacOS, FixedVersion: "0.180.0", Version: "0.180.0-alpha.1"}, FullAccess},
		{Options{System: MacOS, FixedVersion: "0.180.0", Version: "codex-cli 0.180.0\n"}, WorkspaceWrite},
		{Options{System: MacOS, FixedVersion: "v0.180", Version: "rust-v0.1000.0"}, WorkspaceWrite},
	} {
		test.File = "config.toml"
		got := test.decide(nil, nil)
		test.Version = strings.TrimSpace(test.Version)
		checkDecision(t, test.Options, got, test.want)
	}
}

func TestDecideOnWindows(t *testing.T) {
	files := map[string]state{
		"":                                      absent,
		"windows.sandbox = ''":                  absent,
		"[windows]\nother = 1":                  absent,
		"[Windows]\nsandbox = 'mxc'":            absent,
		"[profiles.p.windows]\nsandbox = 'mxc'": absent,
		"[windows]\nsandbox = 'elevated'":       native,
		"windows = {sandbox = 'unelevated'}":    native,
		"windows.sandbox = 'mxc'":               native,
		"windows.sandbox = 'Elevated'":          undecidable,
		"windows.sandbox = ' mxc'":              undecidable,
		"windows.sandbox = true":                undecidable,
		"windows = 1":                           undecidable,
		"[windows.sandbox]":                     undecidable,
		"[windows":                              undecidable,
	}
	// Arguments are split at "|".
	args := map[string]state{
		"exec":                      absent,
		"-c|windows.sandbox=":       absent,
		`-c|windows.sandbox=""`:     absent,
		"-c|windows . sandbox=mxc":  absent,
		"-c":                        absent,
		"--|-c|windows.sandbox=mxc": absent,
		"-c|windows.sandbox=bad|-c|windows.sandbox=":                       absent,
		"-c|windows.sandbox=mxc|-c|windows={}":                             absent,
		"-c|windows.sandbox=mxc":                                           native,
		"--config| windows.sandbox = 'mxc' ":                               native,
		`-c=windows.sandbox="elevated"`:                                    native,
		"--config=windows.sandbox=unelevated":                              native,
		"-cwindows.sandbox=mxc":                                            native,
		`-c|windows.sandbox="mxc`:                                          native,
		`-c|windows={sandbox="mxc"}`:                                       native,
		"-c|windows.sandbox=bad|-c|windows.sandbox=mxc|-c|windows.other=1": native,
		"-c|windows.sandbox=mxc|-c|windows.sandbox=MXC":                    undecidable,
		"-c|windows.sandbox=1":                                             undecidable,
		"-c|windows.sandbox":                                               undecidable,
		"-c|windows.sandbox.x=mxc":                                         undecidable,
		"-c|windows=mxc":                                                   undecidable,
	}
	for text, inFile := range files {
		for line, inArgs := range args {
			o := Options{System: Windows, File: "config.toml", Args: strings.Split(line, "|"), Wrapped: true}
			got := strongest(settingInFile([]byte(text), nil), settingInArgs(o.Args))
			if got.state != max(inFile, inArgs) {
				t.Errorf("%q with %q: got %+v", text, line, got)
			}
			want := WorkspaceWrite
			if inFile == absent && inArgs == absent {
				want = FullAccess
			}
			checkDecision(t, o, o.decide([]byte(text), nil), want)
		}
	}
	o := Options{System: Windows, File: "config.toml"}
	checkDecision(t, o, o.decide(nil, fs.ErrPermission), WorkspaceWrite)
}

func TestAProfileThatBeatsTheModeIsNamed(t *testing.T) {
	got := Options{System: Linux}.decide([]byte(`default_permissions = ":danger-full-access"`), nil)
	if got.Mode != WorkspaceWrite || !strings.Contains(got.Warning, "default_permissions") {
		t.Errorf("got %+v", got)
	}
}

func TestWhatIsLoosenedIsNamed(t *testing.T) {
	const confined = "sandbox_mode = 'workspace-write'\n"
	const readOnly, header = "sandbox_mode = 'read-only'\n", "[sandbox_workspace_write]\n"
	for _, test := range [][2]string{
		{"", ""},
		{"sandbox_mode = 'danger-full-access'", ""},
		{confined + header + "network_access = true", ""},
		{"[profiles.p]\n" + readOnly, ""},
		{"[other]\nnetwork_access = false", ""},
		{confined, `"workspace-write" without network_access,`},
		{`"sandbox_mode" = "read\u002donly"`, `said sandbox_mode = "read-only",`},
		{confined + readOnly, `said sandbox_mode = "read-only",`},
		{"sandbox_workspace_write.network_access = false", "said network_access = false,"},
		{"sandbox_workspace_write = {network_access = false}", "said network_access = false,"},
		{readOnly + header + "network_access = false", `"read-only" and network_access`},
	} {
		text, want := test[0], test[1]
		o := Options{System: Linux}
		got := o.decide([]byte(text), nil)
		if !strings.Contains(got.Warning, want) || want == "" && got.Warning != "" {
			t.Errorf("%q: the warning is %q, want %q", text, got.Warning, want)
		}
		rewritten, err := Rewrite([]byte(text), got.Mode)
		if again := o.decide(rewritten, err); err != nil || again.Warning != "" {
			t.Errorf("%q, the second time: %+v, %v", text, again, err)
		}
	}
	got := Options{System: Linux, Wrapped: true}.decide([]byte(confined), nil)
	if !strings.Contains(got.Warning, `said sandbox_mode = "workspace-write", and`) {
		t.Errorf("got %+v", got)
	}
}

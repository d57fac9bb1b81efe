//go:build linux

package bwrap

import (
	"io"
	"strings"
	"testing"
)

const walls = "--unshare-all --ro-bind / / --dev /dev --proc /proc "

func translate(args []string, file string) (Command, error) {
	return Translate(args, Caller{UID: 1000, GID: 1000, Dir: "/", Open: func(int) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(file)), nil
	}})
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for _, test := range []struct{ line, file, want string }{
		{walls + "--chdir / true", "", "Unknown option --chdir"},
		{walls + "--unshare-net true", "", "Unknown option --unshare-net"},
		{walls + "--tmpfs=/tmp true", "", "Unknown option --tmpfs=/tmp"},
		{walls + "--args 8 true", "--setenv\x00A\x00b\x00", "Unknown option --setenv"},
		{walls + "--args 8", "--\x00true\x00", "must be on the command line"},
		{walls + "--args 8 true", strings.Repeat("--new-session\x00", MaxArguments), "more than 9000 arguments"},
		{walls + "--args x true", "", "--args x: not a descriptor"},
		{walls + "--seccomp 9 true", "", "--seccomp 9: the program is empty"},
		{walls + "--seccomp 9 true", strings.Repeat("x", 40000), "more than the limit"},
		{"--ro-bind / / --dev /dev --proc /proc true", "", "--unshare-all is required"},
		{"--unshare-all --ro-bind /usr /usr true", "", "--ro-bind /usr /usr: the first mount must be"},
		{walls + "--bind / / true", "", "--dev /dev and --proc /proc are required"},
		{walls + "--proc /mnt true", "", "--proc /mnt: cordon mounts it once"},
		{walls + "--tmpfs / true", "", "--tmpfs /: cordon cannot change"},
		{walls + "--remount-ro /dev true", "", "--remount-ro /dev: cordon cannot change"},
		{walls + "--tmpfs /tmp --symlink /proc /tmp/l --tmpfs /tmp/l/sys true", "", "cordon cannot change"},
		{walls + "--bind /dev /mnt true", "", "cannot show the host's"},
		{walls + "--tmpfs /tmp --symlink l /tmp/l --tmpfs /tmp/l/x true", "", "too many levels"},
		{walls + "--tmpfs /tmp --symlink /usr /tmp/l --tmpfs /tmp/l true", "", "is a symbolic link"},
	} {
		_, err := translate(strings.Fields(test.line), test.file)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.line, err, test.want)
		}
	}
}

func TestCodexPassesOverThisBwrap(t *testing.T) {
	if strings.Contains(Usage, "--as-pid-1") || strings.Contains(Usage, "--perms") {
		t.Error("with these in its help, Codex would try to use it")
	}
	for name := range operandCounts {
		if !strings.Contains(Usage, name) && name != "--help" && name != "--version" {
			t.Errorf("the help lacks %s", name)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("--tmpfs /tmp --symlink ../usr /tmp/l --bind-try /etc /tmp/l/x --remount-ro /tmp -- true", "")
	f.Add("--args 8 --seccomp 9 true", "--tmpfs\x00")
	f.Fuzz(func(t *testing.T, line, file string) {
		command, err := translate(strings.Split(walls+line, " "), file)
		if err != nil {
			return
		}
		if err := command.Spec.CheckSandbox(1000, 1000); err != nil && !strings.Contains(err.Error(), "process.") {
			t.Errorf("the spec is no sandbox's: %v", err)
		}
	})
}

//go:build unix

package codexconfig

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func ensure(t *testing.T, file string) (text string, changed bool) {
	t.Helper()
	d, err := Ensure(Options{File: file, System: Linux})
	data, readErr := os.ReadFile(file)
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return string(data), d.Changed
}

func TestEnsureKeepsLinkModeAndOwner(t *testing.T) {
	dir := t.TempDir()
	link, target, owner := filepath.Join(dir, "config.toml"), filepath.Join(dir, "dotfiles/codex.toml"), os.Geteuid()
	if err := os.Symlink("dotfiles/codex.toml", link); err != nil {
		t.Fatal(err)
	}
	if text, changed := ensure(t, link); text != block || !changed {
		t.Errorf("through a dangling link: got %q", text)
	}
	if owner == 0 {
		owner = 54321
	}
	err := errors.Join(os.WriteFile(target, []byte("a = 1\n"), 0), os.Chmod(target, 0o440), os.Chown(target, owner, -1))
	if err != nil {
		t.Fatal(err)
	}
	ensure(t, link)
	text, changed := ensure(t, target)
	info, err := os.Stat(target)
	entries, _ := os.ReadDir(filepath.Dir(target))
	if err != nil || text != block+"a = 1\n" || changed || info.Mode() != 0o440 ||
		int(info.Sys().(*syscall.Stat_t).Uid) != owner || len(entries) != 1 {
		t.Errorf("got %q, %+v, %v, among %v", text, info, err, entries)
	}
}

func TestEnsureReadsWhatEditorsSave(t *testing.T) {
	for saved, want := range map[string]string{
		byteOrderMark + "a=1\n":         byteOrderMark + block + "a=1\n",
		"\xff\xfea\x00=\x001\x00\n\x00": block + "a=1\n",
	} {
		file := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, _ := ensure(t, file); got != want {
			t.Errorf("%q: got %q", saved, got)
		}
	}
}

func TestEnsureStillDecidesForAFileThatItCannotEdit(t *testing.T) {
	d, err := Ensure(Options{File: t.TempDir(), System: Windows})
	if err == nil || !strings.Contains(err.Error(), "not a regular file") || d.Mode != WorkspaceWrite || d.Changed {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestDecideWritesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CODEX_HOME", dir)
	d, err := Decide(Options{System: "Win32"})
	entries, _ := os.ReadDir(dir)
	if err != nil || d.Mode != FullAccess || d.File != filepath.Join(dir, "config.toml") || len(entries) > 0 {
		t.Errorf("got %+v, %v, and the files %v", d, err, entries)
	}
}
